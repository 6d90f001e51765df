"""What starting and stopping cost, beside release 0.1.0: python -m benchmarks.start [REPEATS]

Whole commands whose own work is small. The two take turns.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import RUMORRAY, print_table, scratch_home
from benchmarks.release import released
from tests.enrich import servers
from tests.helpers import write_job

ROOT = Path(__file__).parents[1]


def seconds(checkout, arguments, folder):
    with scratch_home():
        started, variables = time.perf_counter(), os.environ | {"PYTHONPATH": str(Path(checkout).resolve())}
        subprocess.run([*RUMORRAY, *arguments], cwd=folder, env=variables, capture_output=True, check=True)
        taken = time.perf_counter() - started
    for written in {*folder.glob("*-tuned.yaml"), *folder.glob("*.en.csv")}:
        written.unlink()
    return taken


def main(repeats=3):
    with tempfile.TemporaryDirectory() as name, servers.Google() as google, released() as release:
        folder, os.environ["RUMORRAY_GOOGLE_URL"] = Path(name), google.address
        write_job(folder, "tiny", seeds=2)
        write_job(folder, "search", models=[{"name": "meantext", "epochs": 1}], trials=2)
        (folder / "posts.csv").write_text("text,lang\ngoede morgen,nl\n")
        commands = {
            "Two tiny fits": ["run", "tiny.yaml"],
            "The demo": ["run", "demo"],
            "Two tiny trials of `tune`": ["tune", "search.yaml"],
            "One request of `translate`": ["translate", "posts.csv", "--engine", "google"],
        }
        rows = []
        for title, arguments in commands.items():
            turns = [[seconds(each, arguments, folder) for each in (ROOT, release)] for _ in range(repeats)]
            ours, theirs = map(median, zip(*turns, strict=True))
            rows.append([title, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}x"])
    print_table(["Command", "rumorray", "0.1.0", "Ratio"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
