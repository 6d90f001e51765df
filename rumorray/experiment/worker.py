"""Running a pack of fits into the store. It needs no Ray, so it also runs in a debugger."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_high
from typing import Any

import torch

from rumorray.data.corpus import Corpus
from rumorray.data.splits import fold_count
from rumorray.errors import UserError, memory_shortage
from rumorray.evaluation import metrics
from rumorray.evaluation.predictions import Predictions
from rumorray.experiment.fits import Fit, Score, Setup, as_json
from rumorray.experiment.folds import folds_of
from rumorray.experiment.packs import Pack, Shape
from rumorray.experiment.provenance import provenance
from rumorray.storage import Location
from rumorray.store.results import Row, Store
from rumorray.training.context import Context, Epoch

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
    predictions: dict[tuple[str, str], Predictions | UserError]  # by test part and deadline
    threshold: float | None
    epochs: list[Epoch]
    seconds: float  # to train
    details: dict[str, Any]  # further columns of its rows


def run_fold_of(fit: Fit, fold_number: int, context: Context) -> FoldResult:
    """Fit once on whole threads, and predict each part at each deadline. Of several workers, the first predicts."""
    fold, started = folds_of(fit.setup.data, context.home)[fold_number], time.perf_counter()
    setup = fit.setup.of_fold(fold_number)
    fitted = setup.fitting(replace(context, inputs=setup.inputs)).fit(fold.train, fold.dev)
    details = provenance(context.device, torch.get_num_threads()) | {"train_threads": len(fold.train)}
    result = FoldResult({}, fitted.threshold, fitted.epochs, time.perf_counter() - started, details)
    for part, deadline in () if context.rank else {(score.cell.part, score.deadline) for score in fit.scores}:
        try:
            result.predictions[part, deadline] = fitted.predict(fold.tests[part], deadline)
        except UserError as refusal:  # of one part, such as one without features
            result.predictions[part, deadline] = refusal.with_traceback(None)
    return result


def dev_score(setup: Setup, seed: int, train: Corpus, dev: Corpus, shape: Shape, home: Location) -> float:
    """What `tune` goes by: the dataset's own metric."""
    metric = setup.data.test.metric
    if len(dev) <= (getattr(metrics.find(metric), "top", None) or 0):
        raise UserError(f"{metric} cannot tell settings apart on {len(dev)} dev threads. Import with another --metric.")
    torch.set_num_threads(int(shape.cpus))
    fitted = setup.fitting(Context(seed, shape.device, home, setup.inputs)).fit(train, dev)
    return fitted.predict(dev).score(metric, setup.task)


def rows_of(fit: Fit, run_fold: Callable[[int], FoldResult], job: str, run_id: str) -> list[Row]:
    """A row for each of the fit's scores, pooled over its folds, or saying why it failed."""
    try:
        results = [run_fold(number) for number in range(fold_count(fit.setup.data.train, fit.setup.data.split))]
        return [_scored_row(score, results, job, run_id) for score in fit.scores]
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


def _scored_row(score: Score, results: list[FoldResult], job: str, run_id: str) -> Row:
    task, folds = score.setup.task, []
    for result in results:
        if isinstance(found := result.predictions[score.cell.part, score.deadline], UserError):
            return score.row(job, run_id, status="failed", error=str(found))
        folds.append(found)
    pooled, thresholds = Predictions.pooled(folds), [each.threshold for each in results if each.threshold is not None]
    columns = {name: pooled.score(name, task) for name in metrics.usual(task.positive)} | {
        **vars(pooled),
        **results[0].details,
        "probabilities": pooled.probabilities.ravel(),
        "threshold": median_high(thresholds) if thresholds else None,
        "curves": _curves(results),
        "absent_labels": ", ".join(pooled.absent_labels(task)) or None,
        "test_threads": len(pooled.ids),
        "seconds": pooled.seconds + sum(result.seconds for result in results),
    }
    return score.row(job, run_id, status="ok", **columns)


def _curves(results: list[FoldResult]) -> str | None:
    def rounded(value: float | None) -> float | None:
        return float(f"{value:.5g}") if value is not None and math.isfinite(value) else None

    curves = [
        [
            {"epoch": each.number, "loss": rounded(each.loss), "dev_score": rounded(each.dev_score)}
            for each in fold.epochs
        ]
        for fold in results
    ]
    return as_json(curves) if any(curves) else None
