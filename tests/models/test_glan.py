import numpy as np
import pytest
import torch
from torch.nn import functional as F

from rumorray import Context, Task
from rumorray.data.arrays import Ragged
from rumorray.data.users import recurring_users
from rumorray.models.glan.model import Glan
from rumorray.models.glan.network import GraphAttention
from rumorray.models.glan.spec import GlanSettings
from rumorray.testing import ModelContract
from rumorray.training.padding import Padding
from tests.helpers import MINUTE, corpus_of
from tests.models.reply_trees import assert_equals_dense_network
from tests.oracles.glan import DenseGlan


class TestGlan(ModelContract):
    model = "glan"
    settings = {"epochs": 6, "learning_rate": 0.02, "dropout": 0.1, "vector_size": 16, "filters": 8, "batch_size": 32}


@pytest.mark.parametrize("training", [False, True])
def test_outputs_and_gradients_equal_the_dense_network(demo, training):
    assert_equals_dense_network("glan", DenseGlan, demo, training, vector_size=6, filters=4)


def test_an_early_epoch_is_never_chosen(demo):
    threads, epochs = demo.take(np.arange(8)), []
    model = Glan(GlanSettings(vector_size=4, filters=2, patience=1), Task(demo.labels))
    model.fit(threads, threads, Context(progress=epochs.append))
    assert next(epoch.number for epoch in epochs if epoch.dev_score is not None) == 10


def test_attention_on_a_neighbourhood_equals_attention_over_the_whole_graph():
    torch.manual_seed(0)
    layer, threads, users = GraphAttention(6, 2, 3, dropout=0), torch.randn(3, 6), torch.randn(4, 6)
    members, closeness = Ragged(np.array([0, 2, 3, 2]), np.array([0, 3, 3, 4])), torch.tensor([1, 0.5, 0.1, 0.2])
    ours, _ = layer(threads, users[members.values], closeness, Padding.of(members.lengths))

    edges = torch.eye(7)
    edges[members.row_of, 3 + members.values] = closeness
    nodes = (torch.cat([threads, users]) @ layer.weight).view(7, 2, 3)
    scores = (nodes * layer.attention).sum(dim=2).T
    logits = F.leaky_relu(edges * (scores[:, :, None] + scores[:, None, :]), 0.4).masked_fill(edges == 0, -torch.inf)
    whole = torch.einsum("hij,jhs->ihs", logits.softmax(dim=2), nodes).flatten(1) + layer.bias
    torch.testing.assert_close(ours, whole[:3])


def test_edges_come_from_recurring_users_first_appearances():
    corpus = corpus_of(
        {"id": "a", "publisher": "author", "time": 0, "label": "x"},
        {"id": "a1", "parent_id": "a", "publisher": "regular", "kind": "repost", "time": 3 * MINUTE},
        {"id": "a2", "parent_id": "a", "publisher": "regular", "time": 9 * MINUTE},
        {"id": "a3", "parent_id": "a", "publisher": "author", "time": 9 * MINUTE},
        {"id": "b", "publisher": "regular", "label": "x"},
    )
    assert recurring_users(corpus, 2).words == ["regular"]
    model = Glan(GlanSettings(least_threads=2), Task(corpus.labels))
    model.features = model.learn_features(corpus, Context())
    batch = model.encode(corpus)(np.arange(2))
    assert (batch.users.lengths.tolist(), batch.closeness.tolist()) == ([1, 1], [0.25, 1])
