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
from rumorray.progress import Estimate
from rumorray.training.adam import Adam
from rumorray.training.allocator import keeping_freed_memory
from rumorray.training.context import Context, Epoch
from rumorray.training.data_parallel import DataParallel, SingleWorker
from rumorray.training.recipe import Recipe
from rumorray.training.state import BestEpoch, TrainingState


@dataclass(frozen=True)
class Objective:
    """What the loop needs of a model and its data."""

    batches: Callable[[np.random.Generator], list[Ints]]  # one epoch's rows; as many batches every epoch
    loss: Callable[[Ints], Tensor]  # the mean over those rows
    dev_score: Callable[[], float]  # higher is better


def train(network: nn.Module, objective: Objective, recipe: Recipe, context: Context) -> None:
    """Leave the network with the weights that the recipe keeps."""
    workers = DataParallel(network, context) if context.workers > 1 else SingleWorker()
    optimiser, best = Adam(network, recipe), BestEpoch(network, recipe)
    state, checkpoints = TrainingState(network, optimiser, best, context.device), context.checkpoints
    if checkpoints:
        checkpoints.restore(state.read)
    estimate = Estimate("Training" + " to the last epoch" * bool(recipe.stop_after))
    with _flushing_denormals(), keeping_freed_memory():
        for number in range(state.epochs + 1, recipe.epochs + 1):
            batches = objective.batches(np.random.default_rng([context.seed, number]))
            rates = best.rate_factor * _schedule(recipe, number, len(batches))
            with workers.epoch(number):
                loss = _epoch(network, optimiser, objective, workers, _paced(batches, number, recipe, estimate), rates)
            checked = recipe.keep != "last" and number >= min(recipe.first_checked_epoch, recipe.epochs)
            score = workers.from_rank_zero(objective.dev_score) if checked else None
            if context.progress:
                context.progress(Epoch(number, recipe.epochs, loss, score))
            if score is not None and not best.worth_continuing(score):
                break
            state.epochs = number
            if checkpoints and number < recipe.epochs and workers.from_rank_zero(checkpoints.is_due):
                checkpoints.save(state.write)
    best.restore()


def shuffled_batches(size: int, batch_size: int, rng: np.random.Generator) -> list[Ints]:
    return list(np.split(rng.permutation(size), range(batch_size, size, batch_size)))


def _paced(batches: list[Ints], epoch: int, recipe: Recipe, estimate: Estimate) -> Iterator[Ints]:
    for done, rows in enumerate(batches, start=1):
        yield rows
        estimate.reached((epoch - 1 + done / len(batches)) / recipe.epochs)


def _epoch(
    network: nn.Module,
    optimiser: Adam,
    objective: Objective,
    workers: SingleWorker | DataParallel,
    batches: Iterator[Ints],
    rates: Floats,
) -> float:
    network.train()
    losses = []
    for rows, rate in zip(batches, rates.tolist(), strict=True):
        losses.append(workers.backward(objective.loss, rows))
        optimiser.step(rate)
    # Read once an epoch, since reading waits for the GPU.
    mean = torch.stack(losses).mean().item()
    if not math.isfinite(mean):
        raise UserError(f"The training loss became {mean}. Try a lower learning_rate.")
    return mean


def _schedule(recipe: Recipe, epoch: int, steps: int) -> Floats:
    """The factor on the learning rate at each step of an epoch."""
    if recipe.schedule == "constant":
        return np.ones(steps)
    done = (epoch - 1 + np.arange(steps) / steps) / recipe.epochs
    falling = (1 - done) / (1 - recipe.warm_up)
    return np.minimum(falling, done / recipe.warm_up) if recipe.warm_up else falling


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Weight decay drives unused weights towards zero, through numbers that are many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
