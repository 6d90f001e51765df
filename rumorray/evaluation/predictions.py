"""Predicting a test part, and scoring it. Test labels go no further than this file."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from rumorray.data.arrays import Floats, Ints
from rumorray.data.corpus import Corpus
from rumorray.data.deadlines import Deadline
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.evaluation.threshold import decide
from rumorray.models.contract import Model, Task


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    events: list[str | None]
    targets: Ints
    probabilities: Floats
    predicted: Ints
    seconds: float
    precision: str = "float32"

    @classmethod
    def pooled(cls, folds: Sequence["Predictions"]) -> "Predictions":
        ids, events, *arrays, seconds, precisions = zip(*(vars(fold).values() for fold in folds), strict=True)
        targets, probabilities, predicted = map(np.concatenate, arrays)
        return cls([*chain(*ids)], [*chain(*events)], targets, probabilities, predicted, sum(seconds), precisions[0])

    def score(self, metric: str, task: Task) -> float:
        return metrics.find(metric)(self.targets, self.predicted, self.probabilities, task.positive_class)

    def absent_labels(self, task: Task) -> list[str]:
        """Those that no test thread has. Macro-F1 counts them all the same."""
        return [task.labels[number] for number in np.setdiff1d(np.arange(len(task.labels)), self.targets)]


def predict(model: Model[Any], threshold: float | None, test: Corpus, deadline: str = "all") -> Predictions:
    started = time.perf_counter()
    # Another dataset may list the same labels in another order.
    labels = model.task.labels
    relabelled = test if test.labels == labels else replace(test, labels=labels)
    visible = test.cached((deadline, labels), lambda: Deadline.parse(deadline).cut(relabelled).unlabelled())
    probabilities = checked_probabilities(model, visible)
    ids, events = (test.source_column(name).to_pylist() for name in ("id", "event"))
    predicted = decide(probabilities, model.task, threshold)
    seconds = time.perf_counter() - started
    return Predictions(ids, events, relabelled.targets, probabilities, predicted, seconds, model.precision)


def checked_probabilities(model: Model[Any], unlabelled: Corpus) -> Floats:
    probabilities = np.asarray(model.predict_proba(unlabelled), dtype=np.float32)
    subject, shape = f"{type(model).__name__}.predict_proba", (len(unlabelled), len(model.task.labels))
    if probabilities.shape != shape:
        raise UserError(f"{subject} gave shape {probabilities.shape}, not threads by labels: {shape}.")
    if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)):
        raise UserError(f"{subject} gave rows that are not probabilities: finite, from 0, and adding up to 1.")
    return probabilities
