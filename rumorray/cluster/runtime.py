"""Connecting to Ray, or starting a private one that stays on this machine."""

import logging
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import FrameType

import ray

from rumorray.cluster import ray_internals
from rumorray.cluster.capacity import Cluster, size
from rumorray.errors import UserError
from rumorray.storage import scratch_folder

_SLURM_CPUS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")
_LEAST_FREE_BYTES = 16 * 2**20
_LINK_PREFIX = "rumorray-ray-"
_LONGEST_LINK = 34  # Ray adds up to 68 characters, and macOS allows a socket 103
# Not rumorray itself, which a worker finds only once it has the driver's `sys.path`.
_WARM_WORKERS = {"RAY_preload_python_modules": "ray.tune,scipy.sparse,torch", "OMP_NUM_THREADS": "1"}
_TOKEN = secrets.token_hex(32)  # one for the life of this process, since Ray remembers the first


@contextmanager
def connected(warm_workers: int = 0) -> Iterator[Cluster]:
    """Use the caller's Ray, or the cluster at RAY_ADDRESS, or a local one for the length of the block.

    A local one starts up to `warm_workers` at once, which import what fits need. Then all its workers have one thread.
    """
    # Stdout is for data, and what a worker prints may arrive until Ray has shut down.
    with redirect_stdout(sys.stderr), _callers_exit_status(), ExitStack() as cleanup:
        if not ray.is_initialized():
            with ray_internals.own_sigterm_handler():
                if os.environ.get("RAY_ADDRESS", "") in ("", "local"):
                    _start_locally(cleanup, warm_workers)
                else:
                    _join_cluster(cleanup)
        yield Cluster(may_grow=ray_internals.has_autoscaler() or not size().cpus)


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for the length of the block."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _callers_exit_status() -> Iterator[None]:
    """If SIGTERM's handler exits while Ray waits for something, Ray would make the status 1."""
    handler, exits = signal.getsignal(signal.SIGTERM), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def noting_exits(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except SystemExit as leaving:
            exits.append(leaving)
            raise

    signal.signal(signal.SIGTERM, noting_exits)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is noting_exits:
            signal.signal(signal.SIGTERM, handler)
        if exits:
            raise exits[0]


def _join_cluster(cleanup: ExitStack) -> None:
    cleanup.callback(ray.shutdown)
    try:
        ray.init(logging_level=logging.ERROR)
    except ConnectionError as error:
        raise UserError(f"No Ray cluster answers at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from error


def _start_locally(cleanup: ExitStack, warm_workers: int) -> None:
    folder, cpus = _session_folder(cleanup), _allotted_cpus()
    cleanup.enter_context(environment({"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN}))
    cleanup.callback(ray.shutdown, wait_for_processes=True)  # or they would write to the folder as it goes
    with ray_internals.bare_head(min(warm_workers, cpus)), environment(_WARM_WORKERS if warm_workers else {}):
        ray.init(
            address="local",
            num_cpus=cpus,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=str(folder),
        )


def _session_folder(cleanup: ExitStack) -> Path:
    """A link to where Ray puts sockets, whose paths must be short and ASCII, and logs, kept only in a RAY_TMPDIR."""
    if chosen := os.environ.get("RAY_TMPDIR"):
        (folder := Path(chosen, "ray").absolute()).mkdir(parents=True, exist_ok=True)
    else:
        folder = cleanup.enter_context(scratch_folder())
    if (free := shutil.disk_usage(folder).free) < _LEAST_FREE_BYTES:
        raise UserError(f"{folder.parent} is full, with {free // 2**20} MB left. Make room, or point TMPDIR elsewhere.")
    name = f"{_LINK_PREFIX}{secrets.token_hex(4)}"
    links = folder.parent / name, Path("/tmp", name)
    link = next(each for each in links if str(each).isascii() and len(str(each)) <= _LONGEST_LINK)
    for left in link.parent.glob(f"{_LINK_PREFIX}*"):  # by runs that were killed
        with suppress(OSError):
            if left.is_symlink() and not left.exists():
                left.unlink()
    link.symlink_to(folder)
    cleanup.callback(link.unlink, missing_ok=True)
    return link


def _allotted_cpus() -> int:
    """Ray heeds a container's quota and CUDA_VISIBLE_DEVICES, but not CPU affinity or Slurm."""
    limits = [int(os.environ[name]) for name in _SLURM_CPUS if os.environ.get(name, "").isdecimal()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min([*limits, ray_internals.detected_cpus()])
