"""Training on a fold and scoring its test parts. Test labels go no further than this file."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rumorray.data.arrays import Floats, Ints
from rumorray.data.corpus import Corpus
from rumorray.data.deadlines import Deadline
from rumorray.data.splits import Fold
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.models.contract import Model

# A test part and a deadline.
View = tuple[str, str]


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    events: list[str | None]
    targets: Ints
    probabilities: Floats
    seconds: float  # to train, and to predict these

    def joined(self, other: "Predictions") -> "Predictions":
        return Predictions(
            self.ids + other.ids,
            self.events + other.events,
            np.concatenate([self.targets, other.targets]),
            np.concatenate([self.probabilities, other.probabilities]),
            self.seconds + other.seconds,
        )

    def scores(self, labels: Sequence[str], positive: str | None) -> dict[str, Any]:
        """Macro-F1 is over all the labels, and `absent_labels` names those that no test thread has."""
        counts = metrics.confusion(self.targets, self.probabilities.argmax(axis=1), len(labels))
        absent = [label for label, count in zip(labels, counts.sum(axis=1), strict=True) if not count]
        return {
            "accuracy": float(metrics.ACCURACY.of_confusion(counts)),
            "macro_f1": float(metrics.MACRO_F1.of_confusion(counts)),
            "f1": None if positive is None else float(metrics.F1.of_confusion(counts, labels.index(positive))),
            "absent_labels": ", ".join(absent) or None,
        }


def evaluate(
    fit: Callable[[Corpus, Corpus], Model[Any]], fold: Fold, views: Sequence[View]
) -> dict[View, Predictions | UserError]:
    """Fit once on whole threads, and predict each view. The model may refuse one, such as a part without features."""
    started = time.perf_counter()
    model = fit(fold.train, fold.dev)
    training_seconds = time.perf_counter() - started
    outcomes: dict[View, Predictions | UserError] = {}
    for part, deadline in views:
        try:
            predictions = predict(model, fold.tests[part], deadline)
            outcomes[part, deadline] = replace(predictions, seconds=predictions.seconds + training_seconds)
        except UserError as refusal:
            outcomes[part, deadline] = refusal.with_traceback(None)
    return outcomes


def predict(model: Model[Any], test: Corpus, deadline: str = "all") -> Predictions:
    started = time.perf_counter()
    # Another dataset may list the same labels in another order.
    labels = model.task.labels
    relabelled = test if test.labels == labels else replace(test, labels=labels)
    visible = test.cached((deadline, labels), lambda: Deadline.parse(deadline).cut(relabelled).unlabelled())
    probabilities = checked_probabilities(model, visible)
    ids, events = (test.source_column(name).to_pylist() for name in ("id", "event"))
    return Predictions(ids, events, relabelled.targets, probabilities, time.perf_counter() - started)


def checked_probabilities(model: Model[Any], unlabelled: Corpus) -> Floats:
    probabilities = np.asarray(model.predict_proba(unlabelled), dtype=np.float32)
    subject, shape = f"{type(model).__name__}.predict_proba", (len(unlabelled), len(model.task.labels))
    if probabilities.shape != shape:
        raise UserError(f"{subject} gave shape {probabilities.shape}, not threads by labels: {shape}.")
    if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)):
        raise UserError(f"{subject} gave rows that are not probabilities: finite, from 0, and adding up to 1.")
    return probabilities
