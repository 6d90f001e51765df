"""Real fits on one Ray node and on two, each pinned to a core. It needs a network of its own, with only loopback.

python -m benchmarks.nodes [SEEDS]
"""

import os
import secrets
import sys

import pandas as pd

import rumorray
from benchmarks.measuring import RUMORRAY, measure, scratch_home
from tests.cluster.servers import cluster


def main(seeds=8):
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    choice = ("--datasets", "twitter16", "--models", "meantext-psa-sum", "--seeds", seeds, "--fresh")
    spans = []
    with scratch_home(), cluster() as nodes:
        for core in sorted(os.sched_getaffinity(0))[:2]:
            nodes.add_node(["taskset", "--cpu-list", str(core)])
            measure("env", f"RAY_ADDRESS={nodes.address}", *RUMORRAY, "run", "psa", *choice)
            fits = rumorray.results(per_seed=True)
            first_start = (fits["finished"] - pd.to_timedelta(fits["seconds"], unit="s")).min()
            spans.append((fits["finished"].max() - first_start).total_seconds())
            print(f"{len(spans)} node(s): {spans[-1]:.1f} s from the first fit's start to the last one's end")
    print(f"ratio: {spans[0] / spans[1]:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
