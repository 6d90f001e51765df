import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from benchmarks.events import are_rumors, b_cubed
from rumorray.data import similar
from rumorray.data.similar import duplicate_groups, story_groups


def strings(*texts):
    return pa.array(texts, pa.string())


def test_near_duplicates_differ_in_case_links_mentions_or_a_word():
    texts = strings(
        "The old mill by the river burned down last night, police say",
        "RT @news: the OLD mill by the river burned down last night — police say https://t.co/a1",
        "BREAKING the old mill by the river burned down last night police say",
        "The old mill by the river reopens in spring",
        "老磨坊昨夜被大火烧毁了警方说",
        "@news 老磨坊昨夜被大火烧毁了警方说!",
    )
    assert duplicate_groups(texts).tolist() == [0, 0, 0, 1, 2, 2]


def test_texts_without_words_match_only_exactly():
    texts = strings("https://a.example", "https://b.example", None, None, "https://a.example", "🔥", "🔥", "💧")
    assert duplicate_groups(texts).tolist() == story_groups(texts).tolist() == [0, 1, 2, 3, 0, 4, 4, 5]


@given(st.lists(st.none() | st.text("ab c@", max_size=8) | st.text(max_size=8)), st.integers(0, 5))
def test_groups_are_numbered_by_appearance_and_stories_hold_whole_duplicate_groups(texts, cut):
    chunked = pa.chunked_array([strings("x", *texts)[1:][:cut], strings(*texts[cut:])])
    copies, stories = duplicate_groups(chunked).tolist(), story_groups(chunked).tolist()
    for groups in (copies, stories):
        assert len(groups) == len(texts)
        assert list(dict.fromkeys(groups)) == list(range(len(set(groups))))
    assert len(set(zip(copies, stories, strict=True))) == len(set(copies))
    assert all(copies[place] == copies[texts.index(text)] for place, text in enumerate(texts) if text is not None)


@pytest.mark.parametrize("comparisons", [similar._COMPARISONS, 0], ids=["small corpus", "large corpus"])
def test_stories_are_found_among_common_words(monkeypatch, comparisons):
    monkeypatch.setattr(similar, "_COMPARISONS", comparisons)
    rng = random.Random(0)
    truth = np.repeat(np.arange(60), 8)
    texts = [
        " ".join(
            [f"key{story}x{n}" for n in rng.sample(range(6), 4)] + [f"common{n}" for n in rng.sample(range(30), 8)]
        )
        for story in truth
    ]
    assert b_cubed(truth, story_groups(strings(*texts)))[2] > 0.97


def test_a_go_between_does_not_chain_two_stories():
    fire = [f"mill fire brigade flames {word}" for word in ("a b", "c d", "e f", "g h")]
    vote = [f"ballot recount mayor fraud {word}" for word in ("i j", "k l", "m n", "o p")]
    others = [f"filler{number}" for number in range(30)]
    groups = story_groups(strings(*fire, *vote, "mill fire brigade mayor fraud", *others))
    assert groups[:9].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 0]


def test_b_cubed_of_a_known_grouping():
    precision, recall, _ = b_cubed(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    assert (precision, recall) == pytest.approx((3 / 4, 2 / 3))


@pytest.mark.slow
def test_inferred_events_are_near_those_of_twitter16(real_data):
    corpus = rumorray.load_corpus("twitter16")
    rumors = are_rumors(corpus)
    assert b_cubed(corpus.events[rumors], story_groups(corpus.source_column("text"))[rumors])[2] > 0.78
