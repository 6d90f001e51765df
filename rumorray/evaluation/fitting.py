"""Fitting a model on a fold and choosing its threshold, and fitting it again on every labelled thread."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any

from rumorray.choices import Decide
from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.evaluation.predictions import Predictions, predict
from rumorray.evaluation.threshold import choose_threshold
from rumorray.models.contract import Model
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
    epochs: list[Epoch]  # none for a model that does not train in epochs

    @property
    def best_epoch(self) -> int | None:
        """If dev chose one."""
        scores = {epoch.number: epoch.dev_score for epoch in self.epochs if epoch.dev_score is not None}
        return max(scores, key=scores.__getitem__, default=None)

    def predict(self, test: Corpus, deadline: str = "all") -> Predictions:
        return predict(self.model, self.threshold, test, deadline)


@dataclass(frozen=True)
class Fitting:
    """How to fit one model."""

    new_model: Callable[[], Model[Any]]
    decide: Decide
    context: Context
    fitter: Fitter = lambda model, train, dev, context: model.fit(train, dev, context)

    def fit(self, train: Corpus, dev: Corpus, threshold: float | None = None) -> Fitted:
        """The threshold is from out-of-fold predictions if the model has them, or else as given, or else from dev."""
        epochs: list[Epoch] = []

        def hear(epoch: Epoch) -> None:
            epochs.append(epoch)
            if self.context.progress:
                self.context.progress(epoch)

        model = self.new_model()
        self.fitter(model, train, dev, replace(self.context, progress=hear))
        if self.decide == "threshold" and model.task.is_binary and not self.context.rank:
            if held_out := model.out_of_fold():
                threshold = choose_threshold(*held_out, model.task)
            elif threshold is None:
                on_dev = predict(model, None, dev)
                threshold = choose_threshold(on_dev.targets, on_dev.probabilities, model.task)
        return Fitted(model, train, dev, threshold, epochs)

    def refit(self, corpus: Corpus, fits: Sequence[Fitted], *, reads_dev: bool) -> Fitted:
        """Train on all labelled threads, with what dev chose before. If that cannot be repeated, dev stays out."""
        labelled, dev = replace(corpus.where(corpus.targets >= 0), related=fits[0].train.related), fits[0].dev
        epochs = [fit.best_epoch for fit in fits if fit.best_epoch and fit.model.repeats_from_epochs]
        if reads_dev and not epochs:
            log.info("The model chooses by dev as it trains, so the refit keeps %d threads as dev.", len(dev))
            outside_dev = positions_in(labelled.source_column("id"), dev.source_column("id")) < 0
            return self.fit(labelled.where(outside_dev), dev)
        thresholds = [fit.threshold for fit in fits if fit.threshold is not None]
        again = replace(self, context=replace(self.context, epochs=median_high(epochs) if epochs else None))
        return again.fit(labelled, dev, median_high(thresholds) if thresholds else None)
