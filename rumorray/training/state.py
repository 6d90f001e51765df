"""What the loop remembers from one epoch to the next, and how that is written as a checkpoint."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from rumorray.errors import check_format
from rumorray.training.adam import Adam
from rumorray.training.recipe import Recipe

FORMAT_VERSION = 1


class BestEpoch:
    """The weights with the best dev score so far, and what follows when none is better for a while."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.network, self.recipe = network, recipe
        self.score = -math.inf
        self.weights: dict[str, Tensor] = {}
        self.epochs_since = 0
        self.rate_factor = 1.0

    def worth_continuing(self, score: float) -> bool:
        self.epochs_since += 1
        if score > self.score:
            self.score, self.epochs_since = score, 0
            self.weights = {name: weights.clone() for name, weights in self.network.state_dict().items()}
        elif self.recipe.halve_after and self.epochs_since % self.recipe.halve_after == 0:
            self.restore()
            self.rate_factor /= 2
        return self.epochs_since != self.recipe.stop_after

    def restore(self) -> None:
        if self.weights:
            self.network.load_state_dict(self.weights)


@dataclass
class TrainingState:
    network: nn.Module
    optimiser: Adam
    best: BestEpoch
    device: str
    epochs: int = 0  # finished

    def write(self, folder: Path) -> None:
        best = self.best
        tensors = self._live() | {f"best.{name}": weights for name, weights in best.weights.items()}
        tensors["random"] = torch.get_rng_state() if self.device == "cpu" else torch.cuda.get_rng_state(self.device)
        # Copies, since safetensors refuses tied weights.
        copies = {name: each.to("cpu", copy=True).contiguous() for name, each in tensors.items()}
        save_file(copies, folder / "loop.safetensors")
        counters = [self.epochs, best.score, best.epochs_since, best.rate_factor]
        (folder / "loop.json").write_text(json.dumps({"format": FORMAT_VERSION, "counters": counters}))

    def read(self, folder: Path) -> None:
        best, written = self.best, json.loads((folder / "loop.json").read_text())
        check_format(folder, "checkpoint", written["format"], FORMAT_VERSION)
        self.epochs, best.score, best.epochs_since, best.rate_factor = written["counters"]
        tensors = load_file(folder / "loop.safetensors")
        for name, live in self._live().items():
            live.copy_(tensors[name])
        best.weights = {
            name.removeprefix("best."): each.clone() for name, each in tensors.items() if name.startswith("best.")
        }
        if self.device == "cpu":
            torch.set_rng_state(tensors["random"])
        else:
            torch.cuda.set_rng_state(tensors["random"], self.device)

    def _live(self) -> dict[str, Tensor]:
        """The tensors that each step changes in place."""
        moments = self.optimiser.state
        return {f"network.{name}": weights for name, weights in self.network.state_dict().items()} | {
            f"adam.{name}.{moment}": values for name in moments for moment, values in moments[name].items()
        }
