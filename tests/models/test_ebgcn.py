import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from tests.models import reply_trees
from tests.models.reply_trees import assert_same_step, untrained, worded_corpora
from tests.oracles.ebgcn import DenseEbgcn

SIZES = {"hidden_size": 4, "output_size": 3}


class TestEbgcn(reply_trees.TreeContract):
    model, settings = "ebgcn", {"epochs": 8, "hidden_size": 8, "output_size": 8, "learning_rate": 0.03}


@pytest.mark.parametrize(("training", "differences"), [(False, "aligned"), (True, "aligned"), (True, "all-pairs")])
@settings(max_examples=15)
@given(corpus=worded_corpora())
def test_loss_and_gradients_equal_the_dense_network(corpus, training, differences):
    fast = untrained("ebgcn", corpus, differences=differences, **SIZES)
    fast.network.train(training)
    dense = copy.deepcopy(fast)
    dense.network.__class__ = DenseEbgcn
    assert_same_step(fast, dense, corpus)


def test_every_weight_learns(demo):
    """The authors' draw passes no gradient to the four networks of the posterior."""
    model, rows = untrained("ebgcn", demo, **SIZES), np.arange(20)
    model.loss(model.encode(demo)(rows), torch.tensor(demo.targets[rows])).backward()
    assert [name for name, weights in model.network.named_parameters() if not weights.grad.any()] == []


def test_only_the_bottom_up_convolutions_learn_at_a_fifth_of_the_rate(demo):
    model = untrained("ebgcn", demo, **SIZES)
    [(prefix, factor)] = model.recipe().rate_factors.items()
    slowed = {weights for name, weights in model.network.named_parameters() if name.startswith(prefix)}
    assert (slowed, factor) == (set(model.network.bottom_up.layers.parameters()), 0.2)
