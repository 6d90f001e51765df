import numpy as np
import pytest
from hypothesis import given

from rumorray import UserError
from rumorray.data.deadlines import Deadline
from rumorray.training.batches import ThreadBatcher, Vocabularies
from tests.helpers import MINUTE, corpora, corpus_of

THREADS = corpus_of(
    {"id": "s", "text": "a b a", "publisher": "once", "time": 0},
    {"id": "repost", "parent_id": "s", "kind": "repost", "text": "z", "publisher": "regular", "time": MINUTE},
    {"id": "late", "parent_id": "repost", "text": "b a", "publisher": "once", "time": 90 * MINUTE},
    {"id": "t", "text": "c", "publisher": "regular", "time": 0},
    {"id": "deleted", "parent_id": "t"},
)
KNOWN = Vocabularies.learn(THREADS, words=2, users=10)


def test_vocabularies_hold_the_commonest_words_and_the_users_of_several_threads():
    assert (KNOWN.words.words, KNOWN.users.words) == (["a", "b"], ["regular"])
    default = Vocabularies.learn(THREADS)
    assert (default.words.words, default.users.words) == (["a", "b", "c"], [])


def test_a_batch_numbers_its_posts_in_the_order_asked_for():
    batch = ThreadBatcher(THREADS, KNOWN)(np.array([1, 0]))
    assert (len(batch), batch.sizes.tolist(), batch.sources.tolist()) == (2, [2, 3], [0, 2])
    assert batch.thread_of.tolist() == [0, 0, 1, 1, 1]
    assert batch.texts == ["c", None, "a b a", "z", "b a"]
    assert batch.counts.toarray().tolist() == [[0, 0], [0, 0], [2, 1], [0, 0], [1, 1]]
    assert batch.edges.tolist() == [[0, 2, 3], [1, 3, 4]]
    assert batch.users.tolist() == [1, 0, 0, 1, 0]
    assert batch.is_repost.tolist() == [False, False, False, True, False]
    np.testing.assert_array_equal(batch.minutes, [0, np.nan, 0, 1, 90])
    np.testing.assert_allclose(batch.means @ np.arange(5), [0.5, 3], rtol=1e-6)


def test_a_batch_has_each_posts_vector():
    def lengths(texts):
        return np.array([[len(text), 1] for text in texts.to_pylist()], np.float32)

    batch = ThreadBatcher(THREADS, KNOWN, lengths)(np.array([1, 0]))
    assert batch.vectors.tolist() == [[1, 1], [0, 0], [5, 1], [1, 1], [3, 1]]
    with pytest.raises(UserError, match="VectorModel"):
        _ = ThreadBatcher(THREADS, KNOWN)(np.array([0])).vectors


def test_an_event_has_one_number_in_every_batch():
    threads = corpus_of(
        *({"id": str(place), "event": event} for place, event in enumerate(["x", "y", None, "x", None]))
    )
    batcher = ThreadBatcher(threads, KNOWN)
    assert [batcher(np.array(rows)).events.tolist() for rows in ([1, 3], [4, 0, 2])] == [[1, 0], [3, 0, 2]]


def test_a_batch_holds_nothing_after_the_deadline():
    batch = ThreadBatcher(Deadline.parse("60min").cut(THREADS), KNOWN)(np.array([0]))
    assert (batch.texts, batch.edges.tolist()) == (["a b a", "z"], [[0], [1]])


@given(corpora())
def test_a_batch_has_the_trees_of_the_threads_taken(corpus):
    rows = np.arange(len(corpus))[::-2]
    batch, taken = ThreadBatcher(corpus, Vocabularies.learn(corpus, users=5))(rows), corpus.take(rows)
    assert (batch.parents.tolist(), batch.sources.tolist()) == (taken.parents.tolist(), taken.starts.tolist())
