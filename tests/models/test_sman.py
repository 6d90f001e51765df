import numpy as np
import pytest

from rumorray.models.sman.graph import MIXED, NO_CREDIBILITY, RELIABLE, UNRELIABLE, UserGraph
from rumorray.testing import ModelContract
from tests.helpers import corpus_of
from tests.models.reply_trees import assert_equals_dense_network
from tests.oracles.sman import DenseSman


class TestSman(ModelContract):
    model = "sman"
    settings = {"epochs": 8, "learning_rate": 0.02, "dropout": 0.1, "batch_size": 32}
    settings |= {"vector_size": 16, "filters": 8, "user_size": 16, "heads": 2}


@pytest.mark.parametrize("training", [False, True])
def test_outputs_and_gradients_equal_the_dense_network(demo, training):
    assert_equals_dense_network("sman", DenseSman, demo, training, vector_size=6, filters=4, user_size=5, heads=3)


def test_the_graph_and_credibility_come_from_the_training_threads():
    threads = [("honest", "gullible"), ("honest", "gullible"), ("liar", "gullible"), ("liar", "once")]
    posts = [{"id": str(n), "publisher": author} for n, (author, _) in enumerate(threads)]
    posts += [{"id": f"r{n}", "parent_id": str(n), "publisher": reader} for n, (_, reader) in enumerate(threads)]
    graph = UserGraph.learn(corpus_of(*posts), np.array([False, False, True, True]), least_threads=2, most_neighbours=9)
    assert graph.known.words == ["honest", "gullible", "liar"]
    assert graph.credibility.tolist() == [NO_CREDIBILITY, RELIABLE, MIXED, UNRELIABLE]
    edges = graph.edges_of(np.array([1])).values
    assert sorted(graph.neighbours[edges]) == [1, 2]
    assert graph.weights[edges] == pytest.approx([1 / 3**0.5, 2 / 12**0.5])
