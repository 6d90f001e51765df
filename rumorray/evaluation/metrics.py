"""The table of metrics, as plain functions on arrays."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.errors import UserError, unknown

Counts = NDArray[Any]  # whole, or expected


def confusion(targets: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts by true class (row) and predicted class (column)."""
    return np.bincount(targets * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_counts(matrices: Counts) -> tuple[Counts, Counts, Counts]:
    """Each class's right predictions, posts and predictions, from confusion matrices on the last two axes."""
    return np.diagonal(matrices, axis1=-2, axis2=-1), matrices.sum(axis=-1), matrices.sum(axis=-2)


def ratio(above: Counts, below: Counts) -> Floats:
    """0 where it is undefined, as for the F1 of a class that is never seen or predicted."""
    return np.asarray(above / np.where(below > 0, below, 1))


def recall(hits: Counts, support: Counts, predictions: Counts) -> Floats:
    return ratio(hits, support)


def f1(hits: Counts, support: Counts, predictions: Counts) -> Floats:
    return ratio(2 * hits, support + predictions)


def average_precision(relevant: Mask, scores: Floats) -> float:
    """The mean precision at each relevant post's score, or 0 if none is relevant."""
    cuts = np.sort(scores[relevant])
    found, ranked = (len(each) - np.searchsorted(each, cuts) for each in (cuts, np.sort(scores)))
    return float((found / ranked).sum() / max(len(cuts), 1))


def precision_at(k: int, relevant: Mask, scores: Floats) -> float:
    """The relevant share of the top `k`, or of all if there are fewer. Ties share the last places."""
    if k >= len(scores):
        return float(relevant.sum() / max(len(scores), 1))
    cut = np.partition(scores, -k)[-k]
    above = scores > cut
    return float((relevant[above].sum() + (k - above.sum()) * relevant[scores == cut].mean()) / k)


@dataclass(frozen=True)
class LabelMetric:
    """A weighted mean, over the classes, of a score of the predicted labels."""

    title: str
    of_class: Callable[[Counts, Counts, Counts], Floats]
    weight: Callable[[Counts, Mask], Counts]  # from each class's posts, and whether it is the positive one
    needs_positive: bool = False

    def of_confusion(self, matrices: Counts, positive: int | None = None) -> Floats:
        hits, support, predictions = class_counts(matrices)
        weights = 1.0 * self.weight(support, np.arange(support.shape[-1]) == positive)
        return ratio((weights * self.of_class(hits, support, predictions)).sum(axis=-1), weights.sum(axis=-1))

    def reads(self, predicted: Ints, probabilities: Floats, positive: int | None) -> Counts:
        return predicted

    def __call__(self, targets: Ints, predicted: Ints, probabilities: Floats, positive: int | None) -> float:
        return float(self.of_confusion(confusion(targets, predicted, probabilities.shape[1]), positive))


@dataclass(frozen=True)
class RankingMetric:
    """A score of the order in which the positive label's probability puts the posts."""

    title: str
    of_ranking: Callable[..., float]
    top: int | None = None  # how many posts it looks at, if not all
    needs_positive: bool = True

    def reads(self, predicted: Ints, probabilities: Floats, positive: int | None) -> Counts:
        return probabilities[..., positive]

    def __call__(self, targets: Ints, predicted: Ints, probabilities: Floats, positive: int | None) -> float:
        return self.of_ranking(targets == positive, probabilities[:, positive])


Metric = LabelMetric | RankingMetric

ACCURACY = LabelMetric("accuracy", recall, lambda support, is_positive: support)
MACRO_F1 = LabelMetric("macro-F1", f1, lambda support, is_positive: np.ones_like(support))
F1 = LabelMetric("F1", f1, lambda support, is_positive: is_positive, needs_positive=True)
METRICS: dict[str, Metric] = {
    "accuracy": ACCURACY,
    "macro_f1": MACRO_F1,
    "f1": F1,
    "weighted_f1": LabelMetric("weighted F1", f1, lambda support, is_positive: support),
    "average_precision": RankingMetric("average precision", average_precision),
    "precision_at_K": RankingMetric("precision at K", precision_at),  # its function takes K first
}
USUAL = ("accuracy", "macro_f1", "f1")  # which are stored and printed whatever the dataset's own metric is


def find(name: str) -> Metric:
    family, k = found.groups() if (found := re.fullmatch(r"(.+_)([1-9]\d{0,8})", name)) else ("", "")
    if isinstance(metric := METRICS.get(f"{family}K"), RankingMetric):
        title = metric.title.replace("K", k)
        return replace(metric, title=title, of_ranking=partial(metric.of_ranking, int(k)), top=int(k))
    if name.endswith("_K") and name in METRICS:
        raise UserError(f"Put a number of posts in place of K, as in {name[:-1]}50.")
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]


def applies(name: str, positive: object) -> bool:
    """Whether a task with that positive label, or with None, can be scored by the metric."""
    return positive is not None or not find(name).needs_positive


def usual(positive: str | None, *further: str | None) -> list[str]:
    """Of the usual metrics and those further ones, each that applies, once."""
    return [name for name in dict.fromkeys((*USUAL, *further)) if name and applies(name, positive)]


def check(name: str, positive: object) -> None:
    if not applies(name, positive):
        raise UserError(f"The metric {name} is that of the positive class. Name it with --positive.")
