"""Keeping what Ray and its workers print away from stdout, which is for data."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from rumorray.cluster.runtime import connected
from rumorray.experiment.packs import Shape


@contextmanager
def connected_quietly() -> Iterator[Shape]:
    """A worker's output may arrive well after its work, so this lasts until Ray has shut down."""
    with redirect_stdout(sys.stderr), connected() as cluster:
        yield cluster
