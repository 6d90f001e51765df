"""What a fit is given besides its data and settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from rumorray import storage

Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True)
class Epoch:
    """One finished pass over the training threads."""

    number: int  # from 1
    of: int
    loss: float
    dev_score: float | None  # higher is better; None if the recipe does not look at dev


@dataclass(frozen=True)
class Context:
    seed: int = 0
    device: str = "cpu"
    home: storage.Location = field(default_factory=storage.home)  # for caches that workers share
    inputs: Mapping[str, str] = field(default_factory=dict)  # what `Settings.inputs` gave
    progress: Callable[[Epoch], None] | None = None
