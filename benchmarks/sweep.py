"""What a sweep costs beyond its fits, and how quickly commands with nothing to compute answer.

python -m benchmarks.sweep [FITS]
"""

import sys
import tempfile
from pathlib import Path

import rumorray
from benchmarks.measuring import RUMORRAY, measure, scratch_home
from tests.helpers import write_job

DRIVER = (
    "import resource, sys, rumorray; rumorray.run(sys.argv[1]);"
    "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)"
)


def main(fits=5000):
    print(f"--help: {measure(*RUMORRAY, '--help').seconds:.2f} s")
    with scratch_home():
        print(f"run demo: {measure(*RUMORRAY, 'run', 'demo').seconds:.1f} s")
        print(f"run demo, with nothing left: {measure(*RUMORRAY, 'run', 'demo').seconds:.2f} s")
    for count in (fits // 10, fits):
        with scratch_home(), tempfile.TemporaryDirectory() as folder:
            taken = measure(sys.executable, "-c", DRIVER, write_job(Path(folder), seeds=count))
            done = rumorray.results()["seeds"].sum()
        each = 1000 * taken.seconds / done
        print(f"{done:,} fits of `majority`: {taken.seconds:.1f} s, {each:.1f} ms each, driver {int(taken.output)} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
