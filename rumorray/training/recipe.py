"""How a network is trained."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    # Factors on the rate for parameters whose name starts with a key.
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    schedule: Literal["constant", "linear"] = "constant"
    warm_up: float = 0.0  # the share of a linear schedule's steps over which the rate first rises
    weight_decay: float = 0.0
    decoupled_decay: bool = False  # AdamW, which also leaves biases and norms undecayed
    amsgrad: bool = False
    clip_norm: float | None = None
    # The epoch whose weights are kept: the last, or the best on dev.
    keep: Literal["last", "dev_accuracy", "dev_macro_f1", "dev_loss"] = "last"
    first_checked_epoch: int = 1
    stop_after: int | None = None  # epochs without a better dev score
    halve_after: int | None = None  # such epochs, after which the best weights return and the rate halves
