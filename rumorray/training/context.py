"""What a fit is given besides its data and settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rumorray import storage


@dataclass(frozen=True)
class Epoch:
    """One finished pass over the training threads."""

    number: int  # from 1
    of: int
    loss: float
    dev_score: float | None  # higher is better; None if the recipe does not look at dev


class Checkpoints(Protocol):
    """Where the loop keeps its state between epochs, so that a fit outlives a worker."""

    def restore(self, read: Callable[[Path], None]) -> None:
        """Have the newest checkpoint's folder read, if there is one."""

    def is_due(self) -> bool: ...

    def save(self, write: Callable[[Path], None]) -> None:
        """Every worker calls this, and one is given a folder to write."""


@dataclass(frozen=True)
class Context:
    seed: int = 0
    device: str = "cpu"
    home: storage.Location = field(default_factory=storage.home)  # for caches that workers share
    inputs: Mapping[str, str] = field(default_factory=dict)  # what `Settings.inputs` gave
    progress: Callable[[Epoch], None] | None = None
    epochs: int | None = None  # in a refit: as many as dev chose before, which is not to be looked at again
    # Several workers share each batch, through torch's default process group.
    workers: int = 1
    rank: int = 0
    checkpoints: Checkpoints | None = None
