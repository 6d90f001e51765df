"""Fitting the one model that will be saved: on a split for honest scores, then perhaps on every labelled thread."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.analysis.intervals import interval
from rumorray.data.arrays import group_codes, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.schema import STRING
from rumorray.data.splits import Fold
from rumorray.detector.manifest import HeldOutScore
from rumorray.errors import UserError
from rumorray.experiment.evaluation import predict
from rumorray.models.contract import Model, Task
from rumorray.models.spec import ModelSpec, Settings
from rumorray.models.threshold import EVEN, choose_threshold, decide
from rumorray.training.context import Context, Epoch

log = logging.getLogger(__name__)

# Leaves the model fitted on train and dev, in this process or on several workers.
Fitter = Callable[[Model[Any], Corpus, Corpus, Context], None]


@dataclass(frozen=True)
class Fitted:
    model: Model[Any]
    train: Corpus
    dev: Corpus
    threshold: float | None
    best_epoch: int | None  # if dev chose one


@dataclass(frozen=True)
class Trainer:
    kind: type[Model[Any]]
    settings: Settings
    task: Task
    fitter: Fitter
    context: Context
    spec: ModelSpec

    def held_out(self, folds: Sequence[Fold]) -> tuple[list[Fitted], list[HeldOutScore]]:
        """A fit for each fold, and the scores of their pooled labels for the test parts."""
        fits = [self._fit(fold.train, fold.dev) for fold in folds]
        scores: list[HeldOutScore] = []
        refusals = {}
        for part in folds[0].tests:
            try:
                scores += _scores(part, fits, [fold.tests[part] for fold in folds])
            except UserError as error:  # such as a part that lacks the model's features
                refusals[part] = error
        for part, refusal in refusals.items():
            if not scores:
                raise refusal
            log.warning("The %s part is not scored. %s", part, refusal)
        return fits, scores

    def refit(self, corpus: Corpus, fits: Sequence[Fitted]) -> Fitted:
        """Train on all labelled threads, with what dev chose before. If that cannot be repeated, dev stays out."""
        labelled, first = corpus.where(corpus.targets >= 0), fits[0]
        kind = self.kind if "dev" in self.spec.ignores else _with_chosen_epochs(fits)
        if kind is None:
            log.info("The model chooses by dev as it trains, so the refit keeps %d threads as dev.", len(first.dev))
            outside_dev = positions_in(labelled.source_column("id"), first.dev.source_column("id")) < 0
            return self._fit(labelled.where(outside_dev), first.dev)
        model = kind(self.settings, self.task)
        self.fitter(model, labelled, first.dev, self.context)
        thresholds = [fit.threshold for fit in fits if fit.threshold is not None]
        return Fitted(model, labelled, first.dev, median_high(thresholds) if thresholds else None, None)

    def _fit(self, train: Corpus, dev: Corpus) -> Fitted:
        dev_scores: dict[int, float] = {}

        def hear(epoch: Epoch) -> None:
            if epoch.dev_score is not None:
                dev_scores[epoch.number] = epoch.dev_score
            if self.context.progress:
                self.context.progress(epoch)

        model = self.kind(self.settings, self.task)
        self.fitter(model, train, dev, replace(self.context, progress=hear))
        best_epoch = max(dev_scores, key=dev_scores.__getitem__, default=None)
        return Fitted(model, train, dev, self._threshold(model, dev), best_epoch)

    def _threshold(self, model: Model[Any], dev: Corpus) -> float | None:
        if not self.task.is_binary:
            return None
        if self.spec.sets_threshold:
            return EVEN
        return choose_threshold(predict(model, dev).probabilities, dev.targets, self.task)


def _with_chosen_epochs(fits: Sequence[Fitted]) -> type[Model[Any]] | None:
    """A network's class that trains for the epochs that dev chose, unless dev also steered its learning rate."""
    from rumorray.models.network import NetworkModel  # other models train two seconds sooner without torch

    model, epochs = fits[0].model, [fit.best_epoch for fit in fits if fit.best_epoch]
    if not (isinstance(model, NetworkModel) and epochs) or model.recipe().halve_after:
        return None
    recipe = replace(model.recipe(), epochs=median_high(epochs), keep="last")
    # A subclass, since workers build the model anew from its class.
    return type(type(model).__name__, (type(model),), {"recipe": lambda self: recipe, "__module__": __name__})


def _scores(part: str, fits: Sequence[Fitted], tests: Sequence[Corpus]) -> list[HeldOutScore]:
    task = fits[0].model.task
    outcomes = [predict(fit.model, test) for fit, test in zip(fits, tests, strict=True)]
    labels = [decide(outcome.probabilities, task, fit.threshold) for fit, outcome in zip(fits, outcomes, strict=True)]
    events = group_codes(pa.array([event for outcome in outcomes for event in outcome.events], STRING))
    targets, predicted = np.concatenate([test.targets for test in tests]), np.concatenate(labels)
    positive = None if task.positive is None else task.labels.index(task.positive)
    absent = [task.labels[number] for number in np.setdiff1d(np.arange(len(task.labels)), targets)]
    metrics: list[str] = ["accuracy", "macro_f1"] if positive is None else ["accuracy", "macro_f1", "f1"]
    scores = []
    for metric in metrics:
        found = interval(targets, predicted, events, len(task.labels), metric, positive)
        notes = [f"no thread is {' or '.join(absent)}"] * bool(absent) + ["too few events to tell"] * found.too_few
        scores.append(
            HeldOutScore(
                part=part,
                metric=metric,
                score=found.estimate,
                low=found.low,
                high=found.high,
                threads=len(targets),
                events=found.events,
                note="; ".join(notes),
            )
        )
    return scores
