"""The whole `rumorray audit` command: on Twitter15, and on a large synthetic dataset in two shapes.

python -m benchmarks.audit [POSTS]
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import rumorray
from benchmarks.measuring import RUMORRAY, measure, scratch_home
from rumorray.data.dataset import describe, save_dataset
from rumorray.storage import home
from tests.analysis.audit.synthetic import synthetic


def store(name, options):
    corpus = synthetic(plant="date", **options)
    save_dataset(home(), corpus, describe(corpus, name))


def report(name, target):
    first, again = (measure(*RUMORRAY, "audit", name, "--format", "json", sample_every=0.2) for _ in range(2))
    found = ", ".join(finding["check"] for finding in json.loads(first.output)["findings"])
    print(f"{name}: {rumorray.fetch_dataset(name).posts:,} posts in {first.seconds:.1f} s and {first.peak_gb:.2f} GB")
    print(f"  target {target}; {again.seconds:.1f} s from the cache; found {found}")


def main(posts=1_000_000):
    with scratch_home():
        for name in ("twitter15", "twitter16", "pheme"):
            rumorray.fetch_dataset(name)
        report("twitter15", "10 s")
    for name, options in {
        "threads-of-ten": {"threads": posts // 10, "replies": 9},
        "sources-only": {"threads": posts, "replies": 0, "event_size": 20},
    }.items():
        with scratch_home():
            # Made in another process, which gives its memory back.
            with ProcessPoolExecutor(1, get_context("spawn")) as maker:
                maker.submit(store, name, options).result()
            report(name, "180 s and 4 GB for a million")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
