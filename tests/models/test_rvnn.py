import numpy as np
import torch
from hypothesis import given

from rumorray.training.batches import ThreadBatcher
from tests.helpers import corpus_of
from tests.models import reply_trees
from tests.models.reply_trees import gradients, untrained, worded_corpora
from tests.oracles.rvnn import RecursiveRvnn, recursive_batch, squared_error


class TestTdRvnn(reply_trees.TreeContract):
    model, settings = "td-rvnn", {"epochs": 8, "hidden_size": 16, "learning_rate": 0.03}


@given(worded_corpora())
def test_outputs_and_gradients_equal_the_recursion(corpus):
    model = untrained("td-rvnn", corpus, hidden_size=5)
    recursive = RecursiveRvnn(len(model.features.words), len(corpus.labels), size=5).double()
    recursive.load_state_dict(model.network.state_dict())
    rows = np.arange(len(corpus))[::-1].copy()
    levels, targets = model.encode(corpus)(rows), torch.tensor(corpus.targets[rows])

    logits = recursive(*recursive_batch(ThreadBatcher(corpus.conversation, model.features)(rows)))
    torch.testing.assert_close(model.network(levels), logits)
    model.loss(levels, targets).backward()
    squared_error(logits, targets).backward()
    torch.testing.assert_close(gradients(model.network), gradients(recursive))


def test_wordless_leaves_of_one_parent_are_computed_once():
    deleted = [{"id": f"{parent}{number}", "parent_id": parent} for parent in "sr" for number in range(3)]
    corpus = corpus_of({"id": "s", "text": "a", "label": "x"}, *deleted, {"id": "r", "parent_id": "s"})
    levels = untrained("td-rvnn", corpus).encode(corpus)(np.array([0]))
    assert (levels.sizes, levels.inner_sizes, levels.leaves.tolist()) == ([1, 2, 1], [1, 1, 0], [2, 3])
