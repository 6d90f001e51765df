import math

import numpy as np
from hypothesis import given

from rumorray.data.history import MOST_EARLIER_POSTS, Bylines, publisher_records
from tests.helpers import corpora, corpus_of, ids


def records(scored, training, history):
    found = publisher_records(Bylines.of(scored), Bylines.of(training), history)
    names = ids(training) + ids(scored)
    rows = np.split(found.members.values, found.members.offsets[1:-1])
    return {
        post: sorted(names[member] for member in rows[record])
        for post, record in zip(ids(scored), found.record_of, strict=True)
    }


def sources(corpus):
    columns = corpus.posts.take(corpus.starts)
    return [row | {"time": row["time"] and row["time"].timestamp()} for row in columns.to_pylist()]


def is_known_before(earlier, post):
    before = post["time"] is None or (math.inf if earlier["time"] is None else earlier["time"]) < post["time"]
    return (
        before
        and post["publisher"] is not None
        and earlier["publisher"] == post["publisher"]
        and earlier["event"] != post["event"]
    )


@given(corpora(least_events=2, most_reactions=0))
def test_prior_is_the_post_and_earlier_training_posts_of_other_events_in_training_and_testing(corpus):
    training = corpus.take(np.arange(0, len(corpus), 2))
    for scored in (training, corpus.take(np.arange(1, len(corpus), 2))):
        assert records(scored, training, "prior") == {
            post["id"]: sorted([post["id"], *(old["id"] for old in sources(training) if is_known_before(old, post))])
            for post in sources(scored)
        }


def test_batch_is_the_publishers_posts_among_those_scored():
    training = corpus_of({"id": "old", "publisher": "u"})
    scored = corpus_of({"id": "a", "publisher": "u"}, {"id": "b"}, {"id": "c", "publisher": "u"}, {"id": "d"})
    assert records(scored, training, "batch") == {"a": ["a", "c"], "b": ["b"], "c": ["a", "c"], "d": ["d"]}


def test_a_post_with_no_event_or_time_follows_all_training_posts_but_is_not_counted_twice():
    training = corpus_of({"id": "a", "publisher": "u", "time": 5}, {"id": "b", "publisher": "u"})
    assert records(corpus_of({"id": "new", "publisher": "u"}), training, "prior") == {"new": ["a", "b", "new"]}
    assert records(training, training, "prior") == {"a": ["a"], "b": ["a", "b"]}


def test_a_prolific_publisher_keeps_the_latest_posts():
    training = corpus_of(*({"id": f"{n:04}", "publisher": "u", "time": n} for n in range(1000)))
    [record] = records(corpus_of({"id": "new", "publisher": "u"}), training, "prior").values()
    assert record == [*ids(training)[-MOST_EARLIER_POSTS:], "new"]
