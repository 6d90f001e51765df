import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.corpus import NO_TIME
from rumorray.data.deadlines import Deadline
from tests.helpers import MINUTE, corpora, corpus_of, ids

THREAD = [
    {"id": "source", "time": 0},
    {"id": "repost-1", "parent_id": "source", "kind": "repost", "time": 1 * MINUTE},
    {"id": "reply-2", "parent_id": "reply-90", "time": 2 * MINUTE},
    {"id": "repost-60", "parent_id": "source", "kind": "repost", "time": 60 * MINUTE},
    {"id": "reply-90", "parent_id": "source", "time": 90 * MINUTE},
]


@pytest.mark.parametrize(
    ("text", "kept"), [("0%", 1), ("10%", 3), ("50%", 3), ("51%", 5), ("1min", 2), ("1h", 4), ("all", 5)]
)
def test_a_deadline_keeps_the_earliest_posts(text, kept):
    cut = Deadline.parse(text).cut(corpus_of(*THREAD))
    assert cut.column("id").to_pylist() == [post["id"] for post in THREAD[:kept]]


def test_no_edge_leads_to_a_later_post():
    assert Deadline.parse("5min").cut(corpus_of(*THREAD)).column("parent_id").to_pylist() == [None, "source", "source"]


@given(corpora(), st.integers(0, 200))
def test_nothing_after_the_minutes_remains(corpus, minutes):
    cut = Deadline.parse(f"{minutes}min").cut(corpus)
    assert ids(cut) == ids(corpus)
    assert len(cut.posts) - len(cut) == (np.delete(corpus.minutes, corpus.starts) <= minutes).sum()
    assert (np.delete(cut.minutes, cut.starts) <= minutes).all()
    assert (np.delete(cut.parents, cut.starts) >= 0).all()


@given(corpora(), st.integers(0, 99))
def test_a_share_keeps_that_many_of_the_dated_replies(corpus, percent):
    dated = corpus.keep(corpus.times != NO_TIME).reply_counts
    expected = np.minimum([math.ceil(count * percent / 100) for count in corpus.reply_counts], dated)
    assert Deadline.parse(f"{percent}%").cut(corpus).reply_counts.tolist() == expected.tolist()


@pytest.mark.parametrize(("text", "spelt"), [("100%", "all"), (" 2 H", "120min"), ("12.50%", "12.5%"), ("ALL", "all")])
def test_equal_deadlines_are_spelt_alike(text, spelt):
    assert str(Deadline.parse(text)) == spelt


@pytest.mark.parametrize("text", ["10", "101%", "-5min", "soon"])
def test_other_spellings_are_refused(text):
    with pytest.raises(ValueError, match="a deadline is"):
        Deadline.parse(text)
