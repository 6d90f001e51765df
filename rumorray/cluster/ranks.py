"""What each Ray Train worker does: join the others, then run its work with checkpoints."""

import logging
import os
import socket
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray.train
import torch
from ray import cloudpickle
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, get_device
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import ControllerCallback
from ray.train.v2.torch.torch_trainer import TorchTrainer
from ray.util.queue import Queue
from torch import distributed

from rumorray.cluster.capacity import is_loopback
from rumorray.models.importer import serve
from rumorray.models.own_code import Source
from rumorray.training.context import Context


class _Quiet(ControllerCallback):
    def after_controller_start(self, train_run_context: Any) -> None:
        _quieten()


class Trainer(TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """The cleaner needs a dashboard, and searches the machine for any Ray that has one. Ours need not."""
        callbacks = super()._create_default_callbacks()
        return [_Quiet(), *(each for each in callbacks if not isinstance(each, PlacementGroupCleanerCallback))]


class _Backend(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see a node's other GPUs


class SelfJoining(TorchConfig):
    """Leaves the process group to `_join`. Ray's own would listen on every interface, even of a laptop."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _Backend


@dataclass(frozen=True)
class Assignment:
    work: bytes  # pickled, since it may name classes that only `own_code` makes importable
    own_code: dict[str, Source]
    context: Context
    cpus: int
    checkpoint_seconds: float
    epochs: Queue  # to the coordinator

    def carry_out(self) -> Any:
        _quieten()
        serve(self.own_code)
        torch.set_num_threads(self.cpus)
        place, device = ray.train.get_context(), get_device()
        rank, workers = place.get_world_rank(), place.get_world_size()
        _join(rank, workers, "gloo" if device.type == "cpu" else "nccl")
        context = replace(
            self.context,
            device=str(device),
            workers=workers,
            rank=rank,
            progress=None if rank else self.epochs.put,
            checkpoints=_Checkpoints(rank, self.checkpoint_seconds),
        )
        outcome = cloudpickle.loads(self.work)(context)
        distributed.destroy_process_group()
        return outcome


def _quieten() -> None:
    """Ray Train logs each checkpoint, and a traceback for each error that the coordinator reports anyway."""
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)


def _join(rank: int, workers: int, backend: str) -> None:
    if is_loopback():
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
    listener = None if rank else socket.create_server((ray.util.get_node_ip_address(), 0))
    host, port = broadcast_from_rank_zero(listener.getsockname() if listener else None)
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        host, port, workers, is_master=not rank, master_listen_fd=listener.detach() if listener else None
    )
    distributed.init_process_group(backend, store=store, rank=rank, world_size=workers)


class _Checkpoints:
    def __init__(self, rank: int, seconds: float) -> None:
        self.rank, self.seconds = rank, seconds
        self.last = time.monotonic()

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
