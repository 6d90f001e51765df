"""Where a model is right and wrong. Predictions have a row a seed, and each figure is the mean over seeds."""

import numpy as np
import pandas as pd

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.evaluation import metrics

CALIBRATION_BINS = 10


def confusions(targets: Ints, predicted: Ints, classes: int) -> Ints:
    """For each seed, counts by true class (row) and predicted class (column)."""
    return np.stack([metrics.confusion(targets, row, classes) for row in predicted])


def class_scores(counts: Ints) -> dict[str, Floats]:
    """From `confusions`. A class that is never predicted has precision 0, and one that never occurs has recall 0."""
    hits, support, predictions = metrics.class_counts(counts)
    return {
        "precision": metrics.ratio(hits, predictions).mean(axis=0),
        "recall": metrics.recall(hits, support, predictions).mean(axis=0),
        "f1": metrics.f1(hits, support, predictions).mean(axis=0),
    }


def chance(targets: Ints, classes: int, metric: str, positive: int | None) -> float:
    """The best expected score of a guess that ignores the post: one label always, or labels at random."""
    support, measure = np.bincount(targets, minlength=classes), metrics.find(metric)
    shares = support / len(targets)
    if isinstance(measure, metrics.RankingMetric):
        return float(shares[positive])
    always = [np.arange(classes) == label for label in (support.argmax(), positive) if label is not None]
    guesses = [*always, shares, np.full(classes, 1 / classes)]
    return max(float(measure.of_confusion(np.outer(support, guess), positive)) for guess in guesses)


def event_accuracy(targets: Ints, predicted: Ints, events: Ints) -> Floats:
    """For events numbered from 0 without a gap."""
    return np.bincount(events, (predicted == targets).mean(axis=0)) / np.bincount(events)


def reliability(targets: Ints, probabilities: Floats) -> pd.DataFrame:
    """Predictions by their confidence: each occupied bin's share of them, mean confidence and accuracy."""
    count, confidence, right = (sums.sum(axis=0) for sums in _binned(targets, probabilities))
    used = count > 0
    means = {"confidence": confidence[used] / count[used], "accuracy": right[used] / count[used]}
    return pd.DataFrame({"share": count[used] / count.sum(), **means})


def calibration_error(targets: Ints, probabilities: Floats) -> float:
    """The expected gap between confidence and accuracy. Seeds are binned apart, so their errors do not cancel."""
    count, confidence, right = _binned(targets, probabilities)
    return float(np.abs(confidence - right).sum() / count.sum())


def brier_score(targets: Ints, probabilities: Floats) -> float:
    """The squared error of the probabilities, summed over classes: from 0 to 2."""
    of_truth = probabilities[:, np.arange(len(targets)), targets]
    return float(((probabilities**2).sum(axis=2) - 2 * of_truth + 1).mean(dtype=np.float64))


def average_precision(relevant: Mask, scores: Floats) -> float:
    """NaN if no post is relevant."""
    return float(np.mean([metrics.average_precision(relevant, row) for row in scores])) if relevant.any() else np.nan


def precision_at(k: int, relevant: Mask, scores: Floats) -> float:
    """NaN if there are fewer than `k` posts."""
    return float(np.mean([metrics.precision_at(k, relevant, row) for row in scores])) if k <= len(relevant) else np.nan


def _binned(targets: Ints, probabilities: Floats) -> list[Floats | Ints]:
    """By seed and bin of confidence: the predictions, their summed confidence, and those that are right."""
    seeds, confidence = len(probabilities), probabilities.max(axis=2)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    places = (bins + CALIBRATION_BINS * np.arange(seeds)[:, None]).ravel()
    amounts = np.ones(confidence.shape), confidence, probabilities.argmax(axis=2) == targets
    return [np.bincount(places, each.ravel(), seeds * CALIBRATION_BINS).reshape(seeds, -1) for each in amounts]
