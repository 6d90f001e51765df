"""The name of some split seeds that are pooled, such as `0,1,2`. A longer run of them is written `0-99`."""

from collections.abc import Iterable
from itertools import groupby

_LONGEST_LISTED = 5


def pool_name(seeds: Iterable[int]) -> str:
    numbered = enumerate(sorted(set(seeds)))
    runs = ([seed for _, seed in run] for _, run in groupby(numbered, key=lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > _LONGEST_LISTED else ",".join(map(str, run)) for run in runs)


def seeds_in(name: str | int) -> list[int]:
    """Of a pool's name, or of one split seed."""
    runs = (run.split("-") for run in str(name).split(","))
    return [seed for run in runs for seed in range(int(run[0]), int(run[-1]) + 1)]
