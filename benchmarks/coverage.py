"""How often the 95% intervals hold the true score, by simulation: python -m benchmarks.coverage [TRIALS]"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from rumorray.analysis.intervals import difference, resample
from rumorray.evaluation import metrics
from rumorray.report.formats import render
from tests.analysis.worlds import WORLDS


def percentile_bootstrap(random, targets, predicted, events, classes, score):
    """What is usually done: draw events and seeds with replacement, and take the middle 95%."""
    count, seeds = events.max() + 1, len(predicted)
    counts = np.stack(
        [np.bincount((events * classes + targets) * classes + row, None, count * classes**2) for row in predicted]
    )
    times = random.multinomial(count, np.full(count, 1 / count), 400)
    scores = score((times @ counts.reshape(seeds, count, -1).astype(float)).reshape(seeds, 400, classes, classes))
    return np.quantile(
        np.take_along_axis(scores, random.integers(seeds, size=scores.shape), 0).mean(axis=0), [0.025, 0.975]
    )


def trial(world, random, count, truth):
    targets, (first, second), events = world.draw(random, count)
    for metric, (score, other) in truth.items():
        ours, theirs = (resample(targets, each, events, world.classes, metric, 1) for each in (first, second))
        found, gap = ours.interval(), difference(ours, theirs)
        scorer = partial(metrics.find(metric).of_confusion, positive=1)
        low, high = percentile_bootstrap(random, targets, first, events, world.classes, scorer)
        yield {
            "events": count,
            "metric": metric,
            "covered": found.low <= score <= found.high,
            "width": found.high - found.low,
            "difference covered": gap.low <= score - other <= gap.high,
            "bootstrap covered": low <= score <= high,
            "bootstrap width": high - low,
        }


def main(trials=400):
    random, rows = np.random.default_rng(0), []
    for name, world in WORLDS.items():
        truth = world.truth()
        for count in (3, 6, 12, 36, 200):
            rows += [{"world": name} | row for _ in range(trials) for row in trial(world, random, count, truth)]
    table = (100 * pd.DataFrame(rows).groupby(["world", "metric", "events"], sort=False).mean()).round(1)
    print(render(table.sort_index().reset_index(), "table"))
    print("Lowest and highest over worlds and metrics, in percent:")
    spans = table.groupby("events").agg(lambda values: f"{values.min()} to {values.max()}")
    print(render(spans.reset_index(), "markdown"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
