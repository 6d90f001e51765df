"""One fit on several workers, with Ray Train."""

import hashlib
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from ray import cloudpickle
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError, WorkerHealthCheckFailedError
from ray.train.v2.api.config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.util.queue import Empty, Queue
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from rumorray.cluster import capacity
from rumorray.cluster.ranks import Assignment, SelfJoining, Trainer
from rumorray.cluster.runtime import connected, environment
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import content_digest
from rumorray.errors import UserError, memory_shortage
from rumorray.evaluation import REVISION
from rumorray.experiment.fits import key_of
from rumorray.experiment.packs import Shape
from rumorray.models import importer
from rumorray.models.contract import Model, Task
from rumorray.models.registry import revisions
from rumorray.models.spec import Settings
from rumorray.storage import Location
from rumorray.training.context import Context

log = logging.getLogger(__name__)

T = TypeVar("T")

CHECKPOINT_SECONDS = 30.0  # at least this long between two, which are written at the end of an epoch
RESTARTS = 3


def fit_distributed(
    model: Model[Any], train: Corpus, dev: Corpus, context: Context, *, workers: int, gpu: bool = False, cpus: int = 1
) -> None:
    """Like `model.fit`, with each batch shared among workers that have a GPU each if `gpu`, and up to `cpus`.

    The model ends on this process's `context.device`. The same call after an interruption resumes.
    """
    kind = type(model)
    require_network(kind)
    with training_cluster():
        crew = Crew(workers, capacity.worker_shape(workers, cpus, gpu))
        fit = _code_key(kind), model.settings.model_dump(mode="json"), asdict(model.task), dict(context.inputs)
        name = key_of(fit, content_digest(train), content_digest(dev), context.seed, context.epochs)
        files = crew.run(partial(_saved_fit, kind, model.settings, model.task, train, dev), context, name)
    with tempfile.TemporaryDirectory() as folder:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        model.load(Path(folder), context.device)


def require_network(kind: type[Model[Any]]) -> None:
    if not kind.shares_batches:
        raise UserError(
            f"This model ({kind.__name__}) cannot train on Ray Train's workers: only a NetworkModel, such as PSA "
            "or an encoder, has batches to share. Leave out `workers` for it."
        )


@contextmanager
def training_cluster() -> Iterator[Shape]:
    settings = {
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": str(capacity.WAIT_SECONDS),
        "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",  # a checkpoint, and the end, wait for the next check
        "RAY_TRAIN_METRICS_ENABLED": "0",
    }
    with connected() as cluster:
        if capacity.is_loopback():
            settings["RAY_TRAIN_ENABLE_PREEMPTION_WATCHER"] = "0"  # a process that waits for a cloud's notice
        with environment(settings):
            yield cluster


@dataclass(frozen=True)
class Crew:
    """Workers of one shape. The calling process coordinates them, and holds none of the cluster's CPUs."""

    workers: int
    shape: Shape

    def run(self, work: Callable[[Context], T], context: Context, name: str) -> T:
        """Run it on every worker, and give the first one's outcome. Equal names share a checkpoint."""
        folder = context.home / "checkpoints" / key_of(name, self.workers, self.shape.gpus)
        epochs, pickled = Queue(actor_options={"num_cpus": 0}), cloudpickle.dumps(work)
        silent = replace(context, progress=None)
        assignment = Assignment(pickled, importer.served(), silent, int(self.shape.cpus), CHECKPOINT_SECONDS, epochs)
        # In a thread, since Ray Train would otherwise take Ctrl-C as a normal end, for the rest of the process.
        outcome: Future[T] = Future()
        Thread(target=self._coordinate, args=(assignment, folder, outcome), daemon=True).start()
        try:
            while not outcome.done() or not epochs.empty():
                with suppress(Empty):
                    epoch = epochs.get(timeout=0.1)
                    if context.progress:
                        context.progress(epoch)
        finally:
            epochs.shutdown(force=True)  # which also stops workers that an interruption leaves running
        result = outcome.result()
        with suppress(OSError):
            folder.filesystem.delete_dir(folder.path)
        return result

    def _coordinate(self, assignment: Assignment, folder: Location, outcome: Future[Any]) -> None:
        # Ray Train's own retries would also repeat a mistake in the model, such as a loss that is not finite.
        attempts = Retrying(
            retry=retry_if_exception(_lost_a_worker),
            stop=stop_after_attempt(RESTARTS + 1),
            before_sleep=lambda state: log.warning("A worker was lost. Resuming from the last checkpoint."),
            reraise=True,
        )
        try:
            result: Any = attempts(lambda: self._trainer(assignment, folder).fit())
            outcome.set_result(result.return_value)
        except Exception as error:
            outcome.set_exception(self._explained(error))

    def _trainer(self, assignment: Assignment, folder: Location) -> Trainer:
        resources = {"CPU": self.shape.cpus} | ({"GPU": self.shape.gpus} if self.shape.gpus else {})
        return Trainer(
            lambda: assignment.carry_out(),
            torch_config=SelfJoining(),
            scaling_config=ScalingConfig(
                num_workers=self.workers, use_gpu=bool(self.shape.gpus), resources_per_worker=resources
            ),
            run_config=RunConfig(
                name=folder.name,
                storage_path=str(replace(folder, parts=folder.parts[:-1])),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
                failure_config=FailureConfig(controller_failure_limit=0),
                # Each worker learns the features, and must order a set of words as the others do.
                worker_runtime_env={"env_vars": {"PYTHONHASHSEED": "0"}},
            ),
        )

    def _explained(self, error: Exception) -> Exception:
        if isinstance(getattr(error, "controller_failure", None), WorkerGroupStartupTimeoutError):
            return UserError(
                f"{capacity.described(self.workers, self.shape)} did not start within {capacity.WAIT_SECONDS} s: "
                "the cluster is busy, or did not grow. Try again, or ask for fewer."
            )
        return _mendable_failure(error) or error


def _mendable_failure(error: BaseException) -> Exception | None:
    """A worker's error that the user can mend, and another try cannot."""
    failures: Iterable[Exception] = getattr(error, "worker_failures", {}).values()
    return next((each for each in failures if isinstance(each, UserError) or memory_shortage(each)), None)


def _lost_a_worker(error: BaseException) -> bool:
    """The survivors may be heard first, as they find its connection closed."""
    failures = getattr(error, "worker_failures", {}).values()
    return not _mendable_failure(error) and any(
        isinstance(each, WorkerHealthCheckFailedError | ConnectionError) for each in failures
    )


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
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        return {file.relative_to(folder): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}
