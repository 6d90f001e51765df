"""`predict` with `meantext-psa-sum`: posts a second, a cold start, and memory at a tenth of the size and at all of it.

python -m benchmarks.predict [ROWS]

The model is trained on Twitter15. The feed is CSV, in threads of a source and 20 replies whose texts are drawn from
Twitter15's, with all rows shuffled.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import RUMORRAY, scratch_home

MODEL, DATASET, THREAD_ROWS = "meantext-psa-sum", "twitter15", 21


def write_feeds(files):
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    import rumorray

    talk, rng = rumorray.load_corpus(DATASET).conversation, np.random.default_rng(0)
    replies = np.flatnonzero(talk.is_kind("reply") & talk.has("text"))
    for file, size in files.items():
        rows = rng.permutation(size)
        place = rows % THREAD_ROWS
        drawn = talk.posts.take(np.where(place == 0, rng.choice(talk.starts, size), rng.choice(replies, size)))
        parents = rows - 1 - (rng.random(size) * place).astype(int)
        feed = {"id": 10**18 + 7 * rows, "parent_id": pa.array(10**18 + 7 * parents, mask=place == 0)}
        pa.csv.write_csv(pa.table(feed | {name: drawn[name] for name in ("text", "publisher", "time")}), file)


def run(*arguments):
    """The command's seconds, its CPU seconds, and its peak resident memory in MB, as the system counted it."""
    started = time.perf_counter()
    process = subprocess.Popen([*RUMORRAY, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rumorray {arguments[0]} failed")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main(rows):
    with scratch_home() as home:
        model, out = Path(home, "model"), Path(home, "out.csv")
        feeds = {Path(home, f"{size}.csv"): size for size in (1, rows // 10, rows)}
        run("train", "--dataset", DATASET, "--model", MODEL, "--out", model, "--set", "epochs=2")
        # In a process of its own, since a command's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_feeds, feeds).result()
        cold, small, large = (run("predict", model, feed, "--out", out) for feed in feeds)
        scored = len(out.read_text().splitlines()) - 1
    assert scored == -(-rows // THREAD_ROWS), scored
    print(f"one post from a cold start: {cold[0]:.2f} s, {cold[1]:.2f} s of CPU (target: under 4 s)")
    for size, (seconds, cpu, peak) in ((rows // 10, small), (rows, large)):
        print(f"{size:,} rows: {seconds:.1f} s, {cpu:.1f} s of CPU, {size / seconds:,.0f} posts/s, {peak:.0f} MB")
    print(f"posts/s, start-up included: {rows / large[0] / 30_000:.2f} times the target of 30,000")
    print(f"memory for ten times the rows: {large[2] / small[2]:.2f} times")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
