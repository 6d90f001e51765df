"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from rumorray.data.arrays import Floats, Ints
from rumorray.errors import UserError
from rumorray.training.adam import Adam
from rumorray.training.context import Context, Epoch
from rumorray.training.recipe import Recipe


@dataclass(frozen=True)
class Objective:
    """What the loop needs of a model and its data."""

    batches: Callable[[np.random.Generator], list[Ints]]  # one epoch's rows; as many batches every epoch
    loss: Callable[[Ints], Tensor]  # the mean over those rows
    dev_score: Callable[[], float]  # higher is better


def train(network: nn.Module, objective: Objective, recipe: Recipe, context: Context) -> None:
    """Leave the network with the weights that the recipe keeps."""
    optimiser = Adam(network, recipe)
    best = _BestEpoch(network, recipe)
    with _flushing_denormals():
        for number in range(1, recipe.epochs + 1):
            batches = objective.batches(np.random.default_rng([context.seed, number]))
            rates = best.rate_factor * _schedule(recipe, number, len(batches))
            loss = _epoch(network, optimiser, objective, batches, rates.tolist())
            checked = recipe.keep != "last" and number >= min(recipe.first_checked_epoch, recipe.epochs)
            score = objective.dev_score() if checked else None
            if context.progress:
                context.progress(Epoch(number, recipe.epochs, loss, score))
            if score is not None and not best.worth_continuing(score):
                break
    best.restore()


def shuffled_batches(size: int, batch_size: int, rng: np.random.Generator) -> list[Ints]:
    return list(np.split(rng.permutation(size), range(batch_size, size, batch_size)))


def _epoch(network: nn.Module, optimiser: Adam, objective: Objective, batches: list[Ints], rates: list[float]) -> float:
    network.train()
    losses = []
    for rows, rate in zip(batches, rates, strict=True):
        loss = objective.loss(rows)
        loss.backward()
        if optimiser.recipe.clip_norm:
            nn.utils.clip_grad_norm_(network.parameters(), optimiser.recipe.clip_norm, foreach=True)
        optimiser.step(rate)
        losses.append(loss.detach())
    # Read once an epoch, since reading waits for the GPU.
    mean = torch.stack(losses).mean().item()
    if not math.isfinite(mean):
        raise UserError(f"The training loss became {mean}. Try a lower learning_rate.")
    return mean


def _schedule(recipe: Recipe, epoch: int, steps: int) -> Floats:
    """The factor on the learning rate at each step of an epoch."""
    if recipe.schedule == "constant":
        return np.ones(steps)
    return 1 - (epoch - 1 + np.arange(steps) / steps) / recipe.epochs


class _BestEpoch:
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


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Weight decay drives unused weights towards zero, through numbers that are many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
