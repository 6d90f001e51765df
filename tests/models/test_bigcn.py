from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from torch.nn import functional as F

from rumorray.models.bigcn.graphs import Noise
from rumorray.training.dropout import kept as survivors
from tests.models import reply_trees
from tests.models.reply_trees import gradients, new_model, untrained, worded_corpora
from tests.oracles.bigcn import DenseBigcn, dense_batch, in_dense_layout

SIZES = {"hidden_size": 5, "output_size": 3}


class TestBigcn(reply_trees.TreeContract):
    model, settings = "bigcn", {"epochs": 12, "hidden_size": 16, "output_size": 8, "learning_rate": 0.03}


class Replay(torch.nn.Module):
    """Repeats a branch's draws on the dense network: its edges, then its dropout of states and of counts."""

    def __init__(self, seed, batch):
        super().__init__()
        with patch("torch.randint", return_value=seed):
            self.noise = Noise()
        self.edges = torch.from_numpy(self.noise.kept_edges(batch, 0.2))

    def forward(self, joined):
        kept = torch.zeros_like(joined, dtype=torch.bool)
        states, counts = kept.tensor_split([SIZES["hidden_size"]], dim=1)
        states[:] = torch.from_numpy(survivors(states.numel(), 0.5, self.noise.rng.bit_generator)).view_as(states)
        present = joined[:, SIZES["hidden_size"] :] != 0
        counts[present] = torch.from_numpy(survivors(int(present.sum()), 0.5, self.noise.rng.bit_generator))
        return 2 * joined * kept


@pytest.mark.parametrize("training", [False, True])
@given(corpus=worded_corpora())
def test_outputs_and_gradients_equal_the_dense_network(corpus, training):
    model, rows = untrained("bigcn", corpus, **SIZES), np.arange(len(corpus))[::-1].copy()
    dense = DenseBigcn(len(model.features.words), len(corpus.labels), **SIZES).double().eval()
    dense.load_state_dict(in_dense_layout(model.network.state_dict()))
    batch = model.encode(corpus)(rows)
    counts, *places = dense_batch(batch)
    edges = [torch.from_numpy(batch.edges)] * 2
    if training:
        dense.bottom_up.dropout, dense.top_down.dropout = replays = Replay(1, batch), Replay(2, batch)
        edges = [replay.edges for replay in replays]

    with patch("torch.randint", side_effect=[1, 2]):
        fast = model.network.train(training)(batch)
    slow = dense(counts.double(), *places, *edges)
    torch.testing.assert_close(fast, slow, atol=1e-4, rtol=1e-5)
    for logits in (fast, slow):
        F.cross_entropy(logits, torch.tensor(corpus.targets[rows])).backward()
    torch.testing.assert_close(in_dense_layout(gradients(model.network)), gradients(dense), atol=1e-4, rtol=1e-4)


def test_each_draw_keeps_four_fifths_of_each_threads_edges(demo):
    batch = untrained("bigcn", demo).encode(demo)(np.arange(len(demo)))
    first, second = (Noise().kept_edges(batch, 0.2) for _ in range(2))
    parents, children = first
    assert (batch.parents[children] == parents).all()
    assert (np.bincount(batch.thread_of[np.unique(children)], minlength=len(demo)) == demo.reply_counts * 4 // 5).all()
    assert set(children) != set(second[1])


def test_only_the_bottom_up_layers_learn_at_a_fifth_of_the_rate(demo):
    [(prefix, factor)] = new_model("bigcn", demo.labels).recipe().rate_factors.items()
    network = untrained("bigcn", demo).network
    slowed = {weights for name, weights in network.named_parameters() if name.startswith(prefix)}
    assert (slowed, factor) == (set(network.bottom_up.parameters()), 0.2)
