import copy
import math
from contextlib import suppress

import numpy as np
import pytest
import torch
from torch import nn

from rumorray.errors import UserError
from rumorray.training.context import Context
from rumorray.training.loop import Objective, shuffled_batches, train
from rumorray.training.recipe import Recipe

INPUTS = torch.randn(10, 3, generator=torch.Generator().manual_seed(0))
BATCHES = [np.arange(5), np.arange(5, 10)]


def objective(network, dev_score=None, scale=1.0):
    return Objective(lambda rng: BATCHES, lambda rows: scale * network(INPUTS[rows]).square().mean(), dev_score)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"amsgrad": True},
        {"decoupled_decay": True, "schedule": "linear"},
        {"clip_norm": 0.1, "rate_factors": {"bias": 0.2}},
    ],
)
def test_the_loop_equals_one_on_torchs_own_optimiser(options):
    recipe = Recipe(epochs=4, batch_size=5, learning_rate=0.05, weight_decay=0.1, **options)
    ours = nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    train(ours, objective(ours), recipe, Context())

    bias = {
        "params": [theirs.bias],
        "lr": 0.05 * recipe.rate_factors.get("bias", 1),
        "weight_decay": 0 if recipe.decoupled_decay else 0.1,
    }
    kind = torch.optim.AdamW if recipe.decoupled_decay else torch.optim.Adam
    optimiser = kind([{"params": [theirs.weight]}, bias], 0.05, weight_decay=0.1, amsgrad=recipe.amsgrad)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / 8 * (recipe.schedule == "linear"))
    for rows in BATCHES * 4:
        optimiser.zero_grad()
        objective(theirs).loss(rows).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), recipe.clip_norm or math.inf)
        optimiser.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_table_with_sparse_gradients_learns_as_with_dense_ones():
    def fitted(sparse):
        torch.manual_seed(0)
        table = nn.Embedding(8, 3, sparse=sparse)
        repeating = Objective(lambda rng: BATCHES, lambda rows: table(torch.tensor(rows // 2)).square().sum(), None)
        train(table, repeating, Recipe(3, 5, 0.05, weight_decay=0.1, clip_norm=0.1), Context())
        return table.weight

    torch.testing.assert_close(fitted(sparse=True), fitted(sparse=False))


def weights_by_epoch(dev_scores, **options):
    network, scores, seen = nn.Linear(3, 1), iter(dev_scores), []
    recipe = Recipe(len(dev_scores), 5, 0.01, keep="dev_accuracy", **options)
    context = Context(progress=lambda epoch: seen.append(network.weight.detach().clone()))
    train(network, objective(network, lambda: next(scores)), recipe, context)
    return seen, network.weight


def test_the_best_epoch_on_dev_is_kept_and_training_stops_after_it():
    seen, kept = weights_by_epoch([0.1, 0.5, 0.5, 0.2, 0.9], stop_after=2)
    assert len(seen) == 4
    assert torch.equal(kept, seen[1])


def test_on_a_plateau_the_best_weights_return_and_the_rate_halves():
    torch.manual_seed(0)
    seen, _ = weights_by_epoch([0.5, 0.1, 0.1], halve_after=1)
    assert (seen[2] - seen[0]).norm() / (seen[1] - seen[0]).norm() == pytest.approx(0.5, abs=0.1)


def test_a_loss_that_is_not_finite_stops_the_fit():
    network = nn.Linear(3, 1)
    with pytest.raises(UserError, match="loss became"):
        train(network, objective(network, scale=math.nan), Recipe(1, 5, 0.01), Context())


def test_an_epoch_visits_each_row_once():
    batches = shuffled_batches(10, 4, np.random.default_rng(0))
    assert [len(rows) for rows in batches] == [4, 4, 2]
    assert sorted(np.concatenate(batches)) == list(range(10))


class EveryEpoch:
    """Checkpoints in a folder, and a crash just after the one for some epoch."""

    def __init__(self, folder, crash_after=None):
        self.folder, self.left = folder, crash_after or math.inf

    def restore(self, read):
        if any(self.folder.iterdir()):
            read(self.folder)

    def is_due(self):
        return True

    def save(self, write):
        write(self.folder)
        self.left -= 1
        if not self.left:
            raise InterruptedError


@pytest.mark.parametrize("crash_after", [1, 3, 4])
def test_a_resumed_fit_equals_an_unbroken_one_bit_for_bit(tmp_path, crash_after):
    recipe = Recipe(6, 5, 0.05, schedule="linear", amsgrad=True, keep="dev_loss", halve_after=2)
    dev_scores = [0.1, 0.5, 0.2, 0.3, 0.6, 0.4]

    def fitted(checkpoints=None, done=0):
        torch.manual_seed(0)
        network, epochs = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.5)), []
        context = Context(progress=epochs.append, checkpoints=checkpoints)
        train(network, objective(network, iter(dev_scores[done:]).__next__), recipe, context)
        return network.state_dict(), epochs

    with suppress(InterruptedError):
        fitted(EveryEpoch(tmp_path, crash_after))
    (resumed, later_epochs), (unbroken, epochs) = fitted(EveryEpoch(tmp_path), crash_after), fitted()
    assert later_epochs == epochs[crash_after:]
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
