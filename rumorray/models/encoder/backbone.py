"""Which pretrained encoder a recipe reads meaning with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backbone:
    """Only the first layers run. An encoder's last ones serve the task that it was pretrained on."""

    name: str
    layers: int | None  # None for all
    max_tokens: int
