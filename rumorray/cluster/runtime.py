"""Connecting to Ray, or starting a private one that stays on this machine."""

import logging
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

import ray

from rumorray.cluster import ray_internals
from rumorray.cluster.capacity import Cluster, size
from rumorray.errors import UserError

_SLURM_CPUS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")
_LEAST_FREE_BYTES = 16 * 2**20
_LONGEST_FOLDER = 34  # Ray adds up to 68 characters, and macOS allows a socket 103
# Ray would start a worker for each CPU ahead of time, however small the job.
_LOCAL_SETTINGS = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}
_TOKEN = secrets.token_hex(32)  # one for the life of this process, since Ray remembers the first


@contextmanager
def connected() -> Iterator[Cluster]:
    """Use the caller's Ray, or the cluster at RAY_ADDRESS, or a local one for the length of the block."""
    # Stdout is for data, and what a worker prints may arrive until Ray has shut down.
    with redirect_stdout(sys.stderr), ExitStack() as cleanup:
        if not ray.is_initialized():
            cleanup.enter_context(environment({"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}))  # a stack dump at SIGTERM
            with ray_internals.own_sigterm_handler():
                (_start_locally if os.environ.get("RAY_ADDRESS", "") in ("", "local") else _join_cluster)(cleanup)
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


def _join_cluster(cleanup: ExitStack) -> None:
    cleanup.callback(ray.shutdown)
    try:
        ray.init(logging_level=logging.ERROR)
    except ConnectionError as error:
        raise UserError(f"No Ray cluster answers at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from error


def _start_locally(cleanup: ExitStack) -> None:
    folder = _session_folder(cleanup)
    cleanup.enter_context(environment({"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN}))
    cleanup.callback(ray.shutdown, wait_for_processes=True)  # or they would write to the folder as it goes
    with ray_internals.bare_head(), environment(_LOCAL_SETTINGS):
        ray.init(
            address="local",
            num_cpus=_allotted_cpus(),
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=str(folder),
        )


def _session_folder(cleanup: ExitStack) -> Path:
    """For Ray's sockets and logs, which are kept only in a RAY_TMPDIR. A socket's path must be short and ASCII."""
    if chosen := os.environ.get("RAY_TMPDIR"):
        (folder := Path(chosen, "ray").absolute()).mkdir(parents=True, exist_ok=True)
    else:
        folder = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rumorray-", ignore_cleanup_errors=True))
        )
    if (free := shutil.disk_usage(folder).free) < _LEAST_FREE_BYTES:
        raise UserError(f"{folder.parent} is full, with {free // 2**20} MB left. Make room, or point TMPDIR elsewhere.")
    name = f"ray-{secrets.token_hex(4)}"
    paths = folder, folder.parent / name, Path("/tmp", name)
    path = next(each for each in paths if str(each).isascii() and len(str(each)) <= _LONGEST_FOLDER)
    if path != folder:
        path.symlink_to(folder)
        cleanup.callback(path.unlink, missing_ok=True)
    return path


def _allotted_cpus() -> int:
    """Ray heeds a container's quota and CUDA_VISIBLE_DEVICES, but not CPU affinity or Slurm."""
    limits = [int(os.environ[name]) for name in _SLURM_CPUS if os.environ.get(name, "").isdecimal()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min([*limits, ray_internals.detected_cpus()])
