import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from rumorray.models.ragcl.spec import RagclSettings
from rumorray.models.ragcl.views import centrality, drop_chances, survivors
from rumorray.training.batches import ThreadBatcher, Vocabularies
from tests.models import reply_trees
from tests.models.reply_trees import assert_same_step, one_thread, untrained, worded_corpora
from tests.oracles.ragcl import DenseRagcl


class TestRagcl(reply_trees.TreeContract):
    model, settings = "ragcl", {"epochs": 5, "hidden_size": 16, "layers": 1, "learning_rate": 0.01}


def batch_of(corpus):
    return ThreadBatcher(corpus, Vocabularies.learn(corpus))(np.arange(len(corpus)))


@pytest.mark.parametrize("training", [False, True])
@settings(max_examples=15)
@given(corpus=worded_corpora())
def test_loss_and_gradients_equal_the_dense_network(corpus, training):
    fast = untrained("ragcl", corpus, hidden_size=4, layers=2, contrast=1.0)
    fast.network.train(training)
    dense = copy.deepcopy(fast)
    dense.__class__ = DenseRagcl
    assert_same_step(fast, dense, corpus)


def test_rank_flows_from_replies_to_their_parents():
    leaf, from_each_leaf = 0.15**10, 10 * 0.85 * 0.15**9
    ranks = centrality(batch_of(one_thread(np.array([0, 1, 1, 0]))))
    np.testing.assert_allclose(ranks, [leaf, leaf + 2 * from_each_leaf, leaf, leaf, leaf])


def test_drop_chances_fall_with_the_score_within_each_thread():
    scores, thread_of = np.array([0.0, 1, 2, 7, 7, 0, 5, 5, 5]), np.array([0, 0, 0, 2, 2, 3, 3, 3, 3])
    np.testing.assert_allclose(drop_chances(scores, thread_of, 0.2), [0.4, 0.2, 0, 0.2, 0.2, 0.7, 0, 0, 0])


def test_direct_replies_are_dropped_at_the_given_rates_and_a_source_never(demo):
    torch.manual_seed(0)
    edges, posts = survivors(batch_of(one_thread(np.zeros(5000, int))), RagclSettings(node_dropout=0.4))
    np.testing.assert_allclose(
        [edges.mean(), (edges[:5000] & edges[5000:]).mean(), posts.mean()], [0.8, 0.64, 0.6], 0.04
    )
    batch = batch_of(demo)
    assert survivors(batch, RagclSettings(node_dropout=0.9))[1][batch.sources].all()
