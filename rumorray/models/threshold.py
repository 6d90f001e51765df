"""From probabilities to labels. A binary task has a threshold, chosen on threads that were held out."""

import numpy as np

from rumorray.data.arrays import Floats, Ints
from rumorray.evaluation import metrics
from rumorray.models.contract import Task

EVEN = 0.5
_LEAST_OF_EACH_CLASS = 10  # a threshold from fewer threads is mostly noise


def decide(probabilities: Floats, task: Task, threshold: float | None) -> Ints:
    """Each row's class: the positive one from the threshold up, or without a threshold the likeliest."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    positive = task.labels.index(task.positive)
    return np.where(probabilities[:, positive] >= np.float64(threshold), positive, 1 - positive)


def choose_threshold(probabilities: Floats, targets: Ints, task: Task) -> float | None:
    """The threshold with the best score on these held-out threads, and of equals the nearest to a half."""
    if not task.is_binary:
        return None
    if np.bincount(targets, minlength=2).min() < _LEAST_OF_EACH_CLASS:
        return EVEN
    positive = task.labels.index(task.positive)
    chances = probabilities[:, positive].astype(np.float64)
    levels = np.unique(chances)
    candidates = np.append(EVEN, (levels[:-1] + levels[1:]) / 2)
    by_class = [np.sort(chances[(targets == positive) == wanted]) for wanted in (False, True)]
    below = np.stack([np.searchsorted(values, candidates) for values in by_class], axis=1)
    counts = np.stack([below, [len(values) for values in by_class] - below], axis=2)
    metric = metrics.find(task.metric)
    scores = (metric if isinstance(metric, metrics.LabelMetric) else metrics.F1).of_confusion(counts, 1)
    best = candidates[np.isclose(scores, scores.max(), rtol=0, atol=1e-12)]
    return float(best[np.abs(best - EVEN).argmin()])
