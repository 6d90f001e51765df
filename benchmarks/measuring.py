"""What the benchmarks share: a scratch home, and the time and memory of whole commands."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

RUMORRAY = (sys.executable, "-m", "rumorray")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float
    output: str


@contextmanager
def scratch_home():
    """An empty RUMORRAY_HOME, so that nothing is reused and the user's store stays as it is."""
    with tempfile.TemporaryDirectory(prefix="rumorray-benchmark-") as folder:
        os.environ["RUMORRAY_HOME"] = folder
        yield folder


def measure(*command, sample_every=2.0):
    """Memory is the largest sampled sum of the proportional set sizes of the command and all that it starts."""
    samples, finished = [0], threading.Event()

    def sample():
        while not finished.wait(sample_every):
            samples.append(sum(map(_memory, psutil.Process().children(recursive=True))))

    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    try:
        output = subprocess.run([*map(str, command)], stdout=subprocess.PIPE, text=True, check=True).stdout
    finally:
        finished.set()
    return Measurement(time.perf_counter() - started, max(samples) / 1e9, output)


def _memory(process):
    with suppress(psutil.Error):
        memory = process.memory_full_info()
        return getattr(memory, "pss", memory.rss)  # only Linux can share out shared pages
    return 0


def print_table(header, rows):
    """As Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
