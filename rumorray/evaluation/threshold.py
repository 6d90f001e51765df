"""From probabilities to labels. A binary task has a threshold, chosen on threads that were held out."""

import numpy as np
from scipy.special import expit, logit

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.evaluation import metrics
from rumorray.models.contract import Task

EVEN = 0.5
_LEAST_OF_EACH_CLASS = 3
_RIDGE, _NEWTON_STEPS = 0.1, 25  # the penalty keeps the fit finite where the classes do not overlap


def decide(probabilities: Floats, task: Task, threshold: float | None) -> Ints:
    """Each row's class: the positive one from the threshold up, or without a threshold the likeliest."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    positive = task.labels.index(task.positive)
    return np.where(probabilities[:, positive] >= np.float64(threshold), positive, 1 - positive)


def choose_threshold(targets: Ints, probabilities: Floats, task: Task) -> float:
    """The cut with the best expected score, if each thread is positive with its calibrated probability.

    The best cut by the labels themselves would hang on the few threads beside it. A ranking metric has no use for a
    threshold, so F1 chooses for it.
    """
    positive, metric = task.labels.index(task.positive), metrics.find(task.metric)
    order = np.argsort(probabilities[:, positive])
    scores, is_positive = probabilities[order, positive].astype(np.float64), targets[order] == positive
    levels = np.unique(scores)
    if len(levels) < 2 or np.bincount(is_positive, minlength=2).min() < _LEAST_OF_EACH_CLASS:
        return EVEN
    cuts, calibrated = (levels[:-1] + levels[1:]) / 2, _platt_scaled(scores, is_positive)
    by_class = np.column_stack([1 - calibrated, calibrated]).cumsum(axis=0)
    below = by_class[np.searchsorted(scores, cuts) - 1]
    confusions = np.stack([below, by_class[-1] - below], axis=2)
    expected = (metric if isinstance(metric, metrics.LabelMetric) else metrics.F1).of_confusion(confusions, 1)
    return float(cuts[expected.argmax()])


def _platt_scaled(scores: Floats, is_positive: Mask) -> Floats:
    """By a logistic regression on the log-odds."""
    odds = logit(scores.clip(1e-7, 1 - 1e-7))
    inputs, weights = np.column_stack([(odds - odds.mean()) / (odds.std() or 1), np.ones(len(odds))]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = expit(inputs @ weights)
        curvature = inputs.T * (fitted * (1 - fitted)) @ inputs + _RIDGE * np.eye(2)
        weights -= np.linalg.solve(curvature, inputs.T @ (fitted - is_positive) + _RIDGE * weights)
    return np.asarray(expit(inputs @ weights))
