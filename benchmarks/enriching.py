"""What the benchmarks of `hydrate` and `translate` share: a whole run, then one that is killed and resumed."""

import gc
import subprocess

import numpy as np

from benchmarks.measuring import RUMORRAY, measure, scratch_home
from tests.enrich.killing import kill_when

LATENCY, RATE = 0.1, 50


def report(server, *arguments):
    """`server` is one of `tests.enrich.servers`, which answers 429 to any request over its rate."""
    gc.disable()  # a collection here would bunch up the server's record of arrivals
    line = [*RUMORRAY, *map(str, arguments), "--rate", str(RATE)]
    with scratch_home():
        seconds = measure(*line, sample_every=3600).seconds
        times = np.array(server.times)
        cached = measure(*line).seconds
        assert len(server.requests) == len(times), "a cached item was requested again"
    rate = (len(times) - 1) / (times[-1] - times[0])
    busiest = (np.searchsorted(times, times + 1) - np.arange(len(times))).max()
    print(f"{len(times):,} requests at {rate:.1f} a second from first to last: {rate / RATE:.1%} of the {RATE} allowed")
    print(f"busiest second: {busiest} requests; refused as over the rate: {server.over_the_rate}")
    print(f"whole command, with Ray's start: {seconds:.1f} s, {len(times) / seconds / RATE:.1%} of the allowed rate")
    print(f"again, from the cache: {cached:.1f} s and no request")

    server.requests.clear()
    with scratch_home():
        command = subprocess.Popen(line, stdout=subprocess.DEVNULL)
        kill_when(lambda: len(server.requests) >= len(times) // 2, command)
        before = list(server.requests)
        measure(*line, sample_every=3600)
    # A retry within the first run is not a repeat.
    resumed = {server.items_in(query)[0] for _, query in server.requests[len(before) :]}
    ages = [before[-1][0] - arrival for arrival, query in before if server.items_in(query)[0] in resumed]
    print(
        f"killed after {len(before):,} requests and resumed: {len(ages)} repeated, the oldest sent "
        f"{max(ages, default=0) * 1000:.0f} ms before the last (an answer takes {LATENCY * 1000:.0f} ms)"
    )
    print(f"refused as over the rate in all runs: {server.over_the_rate}")
