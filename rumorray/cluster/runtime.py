"""Connecting to Ray, or starting a private one that stays on this machine."""

import logging
import os
import secrets
import site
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
# Ray would start a worker for each CPU ahead of time, none of which can be used: they lack our workers' HOME.
_NO_SPARE_WORKERS = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}
_TOKEN = secrets.token_hex(32)  # one for the life of this process, since Ray remembers the first


@contextmanager
def connected() -> Iterator[Cluster]:
    """Use the caller's Ray, or the cluster at RAY_ADDRESS, or a local one for the length of the block."""
    # Stdout is for data, and what a worker prints may arrive until Ray has shut down.
    with redirect_stdout(sys.stderr), ExitStack() as cleanup:
        if not ray.is_initialized():
            if os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
                cleanup.callback(ray.shutdown)
                _join_cluster()
            else:
                _start_locally(cleanup)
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


def _join_cluster() -> None:
    try:
        ray.init(logging_level=logging.ERROR)
    except ConnectionError as error:
        raise UserError(f"No Ray cluster answers at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from error


def _start_locally(cleanup: ExitStack) -> None:
    """A Ray head asks cloud metadata services where it runs, unless its HOME holds a cluster configuration.

    So Ray's own processes get a private HOME with an empty one, and workers get the user's back.
    """
    private_home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rumorray-")))
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    cleanup.enter_context(environment({"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN}))
    cleanup.callback(ray.shutdown)
    workers = {"HOME": str(Path.home())}
    with environment({"HOME": str(private_home), "PYTHONUSERBASE": site.getuserbase()} | _NO_SPARE_WORKERS):
        ray.init(
            address="local",
            num_cpus=_allotted_cpus(),
            include_dashboard=False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": workers},
        )


def _allotted_cpus() -> int:
    """Ray heeds a container's quota and CUDA_VISIBLE_DEVICES, but not CPU affinity or Slurm."""
    limits = [int(os.environ[name]) for name in _SLURM_CPUS if os.environ.get(name, "").isdecimal()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min([*limits, ray_internals.detected_cpus()])
