"""Running a pack of fits into the store. It needs no Ray, so it also runs in a debugger."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import read_corpus
from rumorray.data.splits import Fold, split, transfer
from rumorray.errors import UserError
from rumorray.experiment.evaluation import evaluate
from rumorray.experiment.fits import DataChoice, Fit, code_fingerprint
from rumorray.experiment.packs import Pack
from rumorray.experiment.provenance import provenance
from rumorray.models.contract import Model, Task
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import Location
from rumorray.store.results import Row, Store
from rumorray.training.context import Context

log = logging.getLogger(__name__)

FLUSH_SECONDS = 3


def run_pack(pack: Pack, store: Store, job: str, run_id: str, on_flush: Callable[[int], None]) -> None:
    """Each fit catches its own errors. `on_flush` hears how many fits have just been stored."""
    torch.set_num_threads(int(pack.shape.cpus))
    waiting: list[list[Row]] = []
    last_flush = time.monotonic()
    for fit, following in zip(pack.fits, [*pack.fits[1:], None], strict=True):
        waiting.append(_run_fit(fit, store.home, "cuda" if pack.shape.gpus else "cpu", job, run_id))
        # Finished work does not wait in memory for a long fit that might crash the process.
        if following is None or time.monotonic() - last_flush + following.seconds > FLUSH_SECONDS:
            store.append([row for rows in waiting for row in rows])
            on_flush(len(waiting))
            waiting, last_flush = [], time.monotonic()
    if pack.shape.gpus:
        torch.cuda.empty_cache()


@lru_cache(maxsize=2)
def folds_of(data: DataChoice, home: Location) -> list[Fold]:
    """Kept between packs, and with them what models have derived from the threads."""
    is_transfer = data.train != data.test
    folds = [
        split(read_corpus(home, info), data.split, data.split_seed, needs_dev=data.needs_dev and not is_transfer)
        for info in ([data.train, data.test] if is_transfer else [data.train])
    ]
    if is_transfer:
        return [transfer(folds[0][0], folds[1][0], data.split_seed, needs_dev=data.needs_dev)]
    return folds[0]


def _run_fit(fit: Fit, home: Location, device: str, job: str, run_id: str) -> list[Row]:
    try:
        return _scored_rows(fit, Context(fit.seed, device, home, fit.setup.inputs), job, run_id)
    except UserError as error:
        return [*fit.failure_rows(job, run_id, str(error))]
    except Exception as error:
        log.exception("%s failed with seed %d", fit.scores[0].cell.model, fit.seed)
        return [*fit.failure_rows(job, run_id, f"{type(error).__name__}: {error}")]


def _scored_rows(fit: Fit, context: Context, job: str, run_id: str) -> list[Row]:
    setup, data = fit.setup, fit.setup.data
    if code_fingerprint(setup.implementation) != setup.fingerprint:
        raise UserError("The worker's code is not the code that the job was planned with. Run the job again.")
    kind = model_class(setup.implementation)
    settings = find_spec(fit.scores[0].cell.model_name).settings.model_validate(setup.settings)

    def fitted(train: Corpus, dev: Corpus) -> Model[Any]:
        model = kind(settings, Task(data.train.labels, data.train.positive, setup.history))
        model.fit(train, dev, context)
        return model

    folds = folds_of(data, context.home)
    outcomes = evaluate(fitted, folds, list(dict.fromkeys((score.cell.part, score.deadline) for score in fit.scores)))
    rows: list[Row] = []
    for score in fit.scores:
        predictions = outcomes[score.cell.part, score.deadline]
        columns = vars(predictions) | predictions.scores(data.train.labels, data.test.positive)
        columns |= {
            "probabilities": predictions.probabilities.ravel(),
            "train_threads": len(folds[0].train),
            "test_threads": len(predictions.ids),
        }
        rows.append(
            score.row(job, run_id, status="ok", **columns, **provenance(context.device, torch.get_num_threads()))
        )
    return rows
