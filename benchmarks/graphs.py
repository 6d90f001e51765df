"""`glan` and `sman` beside their textbook forms, on a published split: python -m benchmarks.graphs [EPOCHS] [DATASET]

Both sides go through rumorray's loop with the same batches, starting weights and dropout, so only the network differs.
Each has one core, as a fit has in a sweep, and is timed by the CPU time of a whole fit once the words are counted.
"""

import sys
import time
from unittest.mock import patch

import torch

import rumorray
from rumorray.data.splits import split
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import home
from tests.oracles.glan import DenseGlan
from tests.oracles.sman import DenseSman

OPERATORS_SHOWN = 6


def fit(name, info, fold, epochs):
    """The seconds, and the last epoch's report."""
    spec, heard = find_spec(name), []
    settings = spec.resolve(info.name, {"epochs": epochs}, name)
    model = model_class(spec.implementation)(settings, rumorray.Task(info.labels))
    context = rumorray.Context(inputs=settings.inputs(info, home()), progress=heard.append)
    started = time.process_time()
    model.fit(fold.train, fold.dev, context)
    return time.process_time() - started, heard[-1]


def slowest_operators(name, info, fold):
    with torch.profiler.profile() as profile:
        fit(name, info, fold, epochs=1)
    times = {each.key: each.self_cpu_time_total for each in profile.key_averages()}
    slowest = sorted(times, key=times.get, reverse=True)[:OPERATORS_SHOWN]
    return [f"{times[key] / sum(times.values()):4.0%} {key}" for key in slowest]


def main(epochs=2, dataset="twitter15"):
    torch.set_num_threads(1)
    info, [fold] = rumorray.fetch_dataset(dataset), split(rumorray.load_corpus(dataset), "published")
    print(f"{epochs} epochs on {len(fold.train):,} threads of {dataset}")
    for name, dense in (("glan", DenseGlan), ("sman", DenseSman)):
        fit(name, info, fold, int(epochs))  # counts the words
        sides = {"rumorray": fit(name, info, fold, int(epochs))}
        with patch(f"rumorray.models.{name}.model.{dense.__base__.__name__}", dense):
            sides["dense"] = fit(name, info, fold, int(epochs))
        print(name)
        for side, (seconds, last) in sides.items():
            print(f"  {side:9} {seconds:6.2f} s, loss {last.loss:.3f}, dev accuracy {last.dev_score:.1%}")
        print(f"  ratio     {sides['dense'][0] / sides['rumorray'][0]:6.1f}x")
        print("  of rumorray's time in torch:", *slowest_operators(name, info, fold), sep="\n    ")


if __name__ == "__main__":
    main(*sys.argv[1:])
