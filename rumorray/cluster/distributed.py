"""Fits that train on several workers, with Ray Train."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ray import cloudpickle

from rumorray.cluster import capacity
from rumorray.cluster.folders import packed, unpacked
from rumorray.cluster.runtime import connected, environment
from rumorray.cluster.shared_home import require_shared
from rumorray.cluster.worker_group import WorkerGroup
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import content_digest
from rumorray.errors import UserError
from rumorray.evaluation import REVISION
from rumorray.experiment.fits import Fit, key_of
from rumorray.experiment.packs import Shape, shape_of
from rumorray.experiment.worker import FoldResult, rows_of, run_fold_of
from rumorray.models import importer
from rumorray.models.contract import Model, Task
from rumorray.models.registry import model_class, revisions
from rumorray.models.spec import Settings
from rumorray.storage import scratch_folder
from rumorray.store.results import Store
from rumorray.training.context import Context


def fit_distributed(
    model: Model[Any],
    train: Corpus,
    dev: Corpus,
    context: Context,
    *,
    workers: int,
    gpu: bool | None = False,
    cpus: int = 1,
) -> None:
    """Like `model.fit`, with each batch shared among workers that have a GPU each if `gpu`, and up to `cpus`.

    With `gpu=None` they have one where the cluster can give it. The model ends on this process's `context.device`.
    The same call after an interruption resumes.
    """
    kind = type(model)
    require_network(kind)
    with training_cluster() as cluster:
        shape = cluster.grant(Shape(cpus, float(gpu is not False)), workers, needs_gpu=bool(gpu))
        require_shared(context.home)
        group = WorkerGroup(workers, shape)
        fit = _code_key(kind), model.settings.model_dump(mode="json"), asdict(model.task), dict(context.inputs)
        name = key_of(fit, content_digest(train), content_digest(dev), context.seed, context.epochs)
        work = partial(_saved_fit, kind, model.settings, model.task, train, dev)
        with group.threads(1) as pool:
            files = pool.submit(group.run, work, context, name).result()
    with unpacked(files) as folder:
        model.load(folder, context.device)


def run_distributed(fits: list[Fit], store: Store, job: str, run_id: str, advance: Callable[[int], None]) -> None:
    """A job's fits that ask for `workers`: as many at once as the cluster holds, each coordinated by a thread."""

    def run(group: WorkerGroup, fit: Fit) -> None:
        context = Context(fit.seed, home=store.home, inputs=fit.setup.inputs)

        def run_fold(number: int) -> FoldResult:
            return group.run(partial(run_fold_of, fit, number), context, key_of(fit.setup.version, fit.seed, number))

        store.append(rows_of(fit, run_fold, job, run_id))

    for implementation in {fit.setup.implementation for fit in fits}:
        require_network(model_class(implementation))
    alike: defaultdict[tuple[int, Shape, bool], list[Fit]] = defaultdict(list)
    for fit in fits:
        shape = Shape(fit.resources.cpus, float(fit.device == "gpu" or shape_of(fit).gpus > 0))
        alike[fit.setup.workers, shape, fit.device == "gpu"].append(fit)
    with training_cluster() as cluster:
        groups = [
            WorkerGroup(workers, cluster.grant(shape, workers, needs_gpu=needs_gpu, groups=len(waiting)))
            for (workers, shape, needs_gpu), waiting in alike.items()
        ]
        require_shared(store.home)
        for group, waiting in zip(groups, alike.values(), strict=True):
            running: set[Future[None]] = set()
            with group.threads(len(waiting)) as pool:
                while waiting or running:
                    # Counted anew, since nodes may have joined.
                    while waiting and len(running) < max(capacity.room_for(group.shape) // group.workers, 1):
                        running.add(pool.submit(run, group, waiting.pop(0)))
                    finished, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                    for each in finished:
                        each.result()
                        advance(1)


def require_network(kind: type[Model[Any]]) -> None:
    if not kind.shares_batches:
        raise UserError(
            f"This model ({kind.__name__}) cannot train on Ray Train's workers: only a NetworkModel, such as PSA "
            "or an encoder, has batches to share. Leave out `workers` for it."
        )


@contextmanager
def training_cluster() -> Iterator[capacity.Cluster]:
    settings = {
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": str(capacity.wait_seconds()),
        "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",  # a checkpoint, and the end, wait for the next check
        "RAY_TRAIN_METRICS_ENABLED": "0",
    }
    with connected() as cluster:
        if capacity.is_loopback():
            settings["RAY_TRAIN_ENABLE_PREEMPTION_WATCHER"] = "0"  # a process that waits for a cloud's notice
        with environment(settings):
            yield cluster


def _code_key(kind: type[Model[Any]]) -> str:
    """Of a built-in class, one from a user's file, or one from a notebook, which is pickled whole."""
    built_in = REVISION, revisions(each.__module__ for each in kind.__mro__)
    texts = sorted((name, source.text) for name, source in importer.served().items())
    return hashlib.sha256(cloudpickle.dumps((kind, repr(texts), built_in))).hexdigest()


def _saved_fit(
    kind: type[Model[Any]], settings: Settings, task: Task, train: Corpus, dev: Corpus, context: Context
) -> dict[Path, bytes]:
    model = kind(settings, task)
    model.fit(train, dev, context)
    if context.rank:
        return {}
    with scratch_folder() as scratch:
        (folder := scratch / "model").mkdir()
        model.save(folder)
        return packed(folder, folder.rglob("*"))
