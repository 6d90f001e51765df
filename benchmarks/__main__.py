"""Measure again the figures of docs/performance.md: python -m benchmarks [NAME ...]

The page has a place for each benchmark's output between `<!-- NAME -->` and `<!-- end -->`. With no name, all run.
"""

import re
import subprocess
import sys
from pathlib import Path

from rumorray.errors import unknown
from rumorray.storage import replacing

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
PLACE = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def with_output(page, name, output):
    """Tables are Markdown already."""
    shown = output.strip() if output.startswith("|") else f"```text\n{output.strip()}\n```"
    return PLACE.sub(lambda place: f"<!-- {name} -->\n{shown}\n<!-- end -->" if place[1] == name else place[0], page)


def main(*names):
    known = PLACE.findall(PAGE.read_text())
    for name in set(names) - set(known):
        sys.exit(str(unknown("benchmark", name, known)))
    failed = []
    for name in names or known:
        print(f"Running {name}", file=sys.stderr)
        done = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], stdout=subprocess.PIPE, text=True, cwd=ROOT)
        if done.returncode:
            failed.append(name)
            continue
        with replacing(PAGE) as draft:
            draft.write_text(with_output(PAGE.read_text(), name, done.stdout))
    if failed:
        sys.exit(f"These failed, and keep their earlier figures: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
