"""Connecting to Ray, or starting a private one that stays on this machine."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ray

from rumorray.errors import UserError
from rumorray.experiment.packs import Shape

_TOKEN = secrets.token_hex(32)  # one for the life of this process, since Ray remembers the first


@contextmanager
def connected() -> Iterator[Shape]:
    """Use the caller's Ray, or the cluster at RAY_ADDRESS, or a local one for the length of the block."""
    with ExitStack() as cleanup:
        if not ray.is_initialized():
            if os.environ.get("RAY_ADDRESS", "local") not in ("", "local"):
                cleanup.callback(ray.shutdown)
                _join_cluster()
            else:
                _start_locally(cleanup)
        resources = ray.cluster_resources()
        yield Shape(resources.get("CPU", 0), resources.get("GPU", 0))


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
    with environment({"HOME": str(private_home), "PYTHONUSERBASE": site.getuserbase()}):
        ray.init(
            address="local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": workers},
        )
