"""A Ray Train worker group: processes that run one function together, and resume it if one of them dies."""

import logging
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, TypeVar, cast

import ray.train
import torch
from ray import cloudpickle
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, get_device
from ray.train.v2.api.config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.util.queue import Empty, Queue
from tenacity import Retrying, retry_if_exception, stop_after_attempt
from torch import distributed

from rumorray.cluster import capacity, ray_internals
from rumorray.errors import UserError, memory_shortage
from rumorray.experiment.fits import key_of
from rumorray.experiment.packs import Shape
from rumorray.models import importer
from rumorray.storage import Location
from rumorray.training.context import Context, Epoch

log = logging.getLogger(__name__)

T = TypeVar("T")

CHECKPOINT_SECONDS = 30.0  # at least this long between two, which are written at the end of an epoch
RESTARTS = 3


@dataclass(frozen=True)
class WorkerGroup:
    """The calling process coordinates the workers, and holds none of the cluster's CPUs."""

    workers: int
    shape: Shape  # of each
    _is_stopped: Event = field(default_factory=Event, init=False)

    @contextmanager
    def threads(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """In which to call `run`. In the main one, Ray Train would take Ctrl-C as a normal end from then on.

        Leaving the block aborts what still runs, since a thread that outlived Ray would end the process.
        """
        with ThreadPoolExecutor(count) as pool:
            try:
                yield pool
            finally:
                self._is_stopped.set()

    def run(self, work: Callable[[Context], T], context: Context, name: str) -> T:
        """Run it on every worker, and give the first one's result. Equal names share a checkpoint."""
        folder = context.home / "checkpoints" / key_of(name, self.workers, self.shape.gpus)
        news, controller = Queue(actor_options={"num_cpus": 0}), None
        train_loop = self._train_loop(work, replace(context, progress=news.put))
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(self._coordinate, train_loop, news.put, folder)
            while not future.done() or not news.empty():
                with suppress(Empty):
                    if not isinstance(item := news.get(timeout=0.1), Epoch):
                        controller = item
                    elif context.progress:
                        context.progress(item)
                if controller and self._is_stopped.is_set():
                    ray_internals.abort(controller)
        news.shutdown(force=True)
        if self._is_stopped.is_set():
            raise KeyboardInterrupt  # which is not to be stored as the fit's failure
        result = future.result()
        with suppress(OSError):
            folder.filesystem.delete_dir(folder.path)
        return result

    def _train_loop(self, work: Callable[[Context], T], context: Context) -> Callable[[], T]:
        # Pickled apart, since it may name classes that only the user's code makes importable.
        pickled, own_code, checkpoint_seconds = cloudpickle.dumps(work), importer.served(), CHECKPOINT_SECONDS
        workers, cpus = self.workers, int(self.shape.cpus)

        def train_loop() -> T:
            # It would log each checkpoint, and a traceback for each error that the coordinator reports anyway.
            logging.getLogger("ray.train").setLevel(logging.CRITICAL)
            importer.serve(own_code)
            torch.set_num_threads(cpus)
            rank, device = ray.train.get_context().get_world_rank(), get_device()
            _init_process_group(rank, workers, "gloo" if device.type == "cpu" else "nccl")
            own = replace(
                context,
                device=str(device),
                workers=workers,
                rank=rank,
                progress=None if rank else context.progress,
                checkpoints=_Checkpoints(rank, checkpoint_seconds),
            )
            result: T = cloudpickle.loads(pickled)(own)
            distributed.destroy_process_group()
            return result

        return train_loop

    def _coordinate(self, train_loop: Callable[[], T], on_start: Callable[[Any], None], folder: Location) -> T:
        # Ray Train's own retries would also repeat a mistake in the model, such as a loss that is not finite.
        attempts = Retrying(
            retry=retry_if_exception(lambda error: not _mendable(error) and ray_internals.is_lost_worker(error)),
            stop=stop_after_attempt(RESTARTS + 1),
            before_sleep=lambda state: log.warning("A worker was lost. Resuming from the last checkpoint."),
            reraise=True,
        )
        try:
            return cast(T, attempts(self._fit, train_loop, on_start, folder))
        except Exception as error:
            is_late = ray_internals.is_startup_timeout(error)
            raise (capacity.late(self.workers, self.shape) if is_late else _mendable(error) or error) from None

    def _fit(self, train_loop: Callable[[], Any], on_start: Callable[[Any], None], folder: Location) -> Any:
        return ray_internals.fit_torch_trainer(
            train_loop,
            on_start,
            torch_config=_NoProcessGroup(),
            scaling_config=ScalingConfig(
                num_workers=self.workers, use_gpu=bool(self.shape.gpus), resources_per_worker=self.shape.resources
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


def _mendable(error: BaseException) -> Exception | None:
    """A worker's error that the user can mend, and another try cannot."""
    failures = getattr(error, "worker_failures", {}).values()
    return next((each for each in failures if isinstance(each, UserError) or memory_shortage(each)), None)


class _Backend(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see a node's other GPUs


class _NoProcessGroup(TorchConfig):
    """Leaves it to `_init_process_group`. Ray's own would listen on every interface, even of a laptop."""

    backend_cls = _Backend


def _init_process_group(rank: int, workers: int, backend: str) -> None:
    if capacity.is_loopback():
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
    listener = None if rank else socket.create_server((ray.util.get_node_ip_address(), 0))
    host, port = broadcast_from_rank_zero(listener.getsockname() if listener else None)
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        host, port, workers, is_master=not rank, master_listen_fd=listener.detach() if listener else None
    )
    distributed.init_process_group(backend, store=store, rank=rank, world_size=workers)


@dataclass
class _Checkpoints:
    rank: int
    seconds: float
    last: float = field(default_factory=time.monotonic)

    def restore(self, read: Callable[[Path], None]) -> None:
        if checkpoint := ray.train.get_checkpoint():
            with checkpoint.as_directory() as folder:
                read(Path(folder))

    def is_due(self) -> bool:
        return time.monotonic() - self.last >= self.seconds

    def save(self, write: Callable[[Path], None]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if not self.rank:
                write(Path(folder))
            ray.train.report({}, None if self.rank else ray.train.Checkpoint.from_directory(folder))
        self.last = time.monotonic()
