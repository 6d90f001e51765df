"""Running a pack of fits into the store. It needs no Ray, so it also runs in a debugger."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import torch

from rumorray.data.corpus import Corpus
from rumorray.data.splits import FOLDS
from rumorray.errors import UserError, memory_shortage
from rumorray.experiment.evaluation import Predictions, View, evaluate, predict
from rumorray.experiment.fits import Fit, Score, Setup, code_fingerprint
from rumorray.experiment.folds import folds_of
from rumorray.experiment.packs import Pack, Shape
from rumorray.experiment.provenance import provenance
from rumorray.models import own_code
from rumorray.models.contract import Model, Task
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import Location
from rumorray.store.results import Row, Store
from rumorray.training.context import Context

log = logging.getLogger(__name__)

FLUSH_SECONDS = 3


def run_pack(
    pack: Pack,
    store: Store,
    job: str,
    run_id: str,
    on_flush: Callable[[int], None] = lambda fits: None,
    on_start: Callable[[int], None] = lambda place: None,
) -> None:
    """Each fit catches its own errors. `on_flush` hears how many were just stored, and `on_start` which is next."""
    torch.set_num_threads(int(pack.shape.cpus))
    waiting: list[list[Row]] = []
    last_flush = time.monotonic()
    for place, (fit, following) in enumerate(zip(pack.fits, [*pack.fits[1:], None], strict=True)):
        on_start(place)
        context = Context(fit.seed, pack.shape.device, store.home, fit.setup.inputs)
        waiting.append(rows_of(fit, partial(run_fold_of, fit, context=context), job, run_id))
        # Finished work does not wait in memory for a long fit that might crash the process.
        if following is None or time.monotonic() - last_flush + following.seconds > FLUSH_SECONDS:
            store.append([row for rows in waiting for row in rows])
            on_flush(len(waiting))
            waiting, last_flush = [], time.monotonic()
    if pack.shape.gpus:
        torch.cuda.empty_cache()


@dataclass(frozen=True)
class FoldResult:
    """Of a fit on one fold."""

    predictions: dict[View, Predictions | UserError]
    details: dict[str, Any]  # further columns of its rows


def trained(setup: Setup, context: Context, train: Corpus, dev: Corpus) -> Model[Any]:
    with own_code.pinned(setup.code):
        if code_fingerprint(setup.implementation) != setup.fingerprint:
            raise UserError("The worker's code is not the code that the job was planned with. Run the job again.")
        settings = find_spec(setup.model_name).settings.model_validate(setup.settings)
        kind = model_class(setup.implementation)
    dataset = setup.data.train
    model = kind(settings, Task(dataset.labels, dataset.positive, setup.history, dataset.metric))
    model.fit(train, dev, context)
    return model


def run_fold_of(fit: Fit, fold_number: int, context: Context) -> FoldResult:
    """Where several workers train together, the first scores."""
    fold = folds_of(fit.setup.data, context.home)[fold_number]
    views = [] if context.rank else list(dict.fromkeys((score.cell.part, score.deadline) for score in fit.scores))
    predictions = evaluate(partial(trained, fit.setup, context), fold, views)
    details = provenance(context.device, torch.get_num_threads())
    return FoldResult(predictions, details | {"train_threads": len(fold.train)})


def dev_score(setup: Setup, seed: int, train: Corpus, dev: Corpus, shape: Shape, home: Location) -> float:
    """What `tune` goes by: the dataset's own metric."""
    torch.set_num_threads(int(shape.cpus))
    data, model = setup.data, trained(setup, Context(seed, shape.device, home, setup.inputs), train, dev)
    return float(predict(model, dev).scores(data.train.labels, data.test.positive)[data.test.metric])


def rows_of(fit: Fit, run_fold: Callable[[int], FoldResult], job: str, run_id: str) -> list[Row]:
    """A row for each of the fit's scores, pooled over its folds, or saying why it failed."""
    try:
        outcomes = [run_fold(number) for number in range(FOLDS if fit.setup.data.split == "event-cv" else 1)]
        return [_scored_row(score, outcomes, job, run_id) for score in fit.scores]
    except Exception as error:
        return [*fit.failure_rows(job, run_id, reported(error, f"{fit.scores[0].cell.model} with seed {fit.seed}"))]


def reported(error: Exception, subject: str) -> str:
    """The error in a line. Unless the user can mend it, its traceback goes to the log."""
    if isinstance(error, UserError):
        return str(error)
    if shortage := memory_shortage(error):
        return shortage
    log.error("%s failed", subject, exc_info=error)
    return f"{type(error).__name__}: {error}"


def _scored_row(score: Score, outcomes: list[FoldResult], job: str, run_id: str) -> Row:
    data = score.setup.data
    folds = []
    for outcome in outcomes:
        if isinstance(found := outcome.predictions[score.cell.part, score.deadline], UserError):
            return score.row(job, run_id, status="failed", error=str(found))
        folds.append(found)
    predictions = reduce(Predictions.joined, folds)
    columns = vars(predictions) | predictions.scores(data.train.labels, data.test.positive) | outcomes[0].details
    columns |= {"probabilities": predictions.probabilities.ravel(), "test_threads": len(predictions.ids)}
    return score.row(job, run_id, status="ok", **columns)
