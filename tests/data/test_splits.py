from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.choices import CROSS_VALIDATIONS, MIXED_SPLITS
from rumorray.data.dataset import describe
from rumorray.data.schema import with_columns
from rumorray.data.splits import fold_count, split, transfer
from rumorray.errors import UserError
from tests.helpers import corpora, corpus_of, ids

DRAWN = ["event", "mixed", *CROSS_VALIDATIONS]


def parts(fold):
    return [fold.train, fold.dev, fold.tests["test"]]


def events(corpus):
    return set(corpus.source_column("event").to_pylist())


def published(**events_by_part):
    """One thread for each letter, which is its event. A part's name may carry a prefix for ids."""
    return corpus_of(
        *(
            {"id": f"{part}-{number}{event}", "event": event, "label": "ab"[number % 2], "split": part}
            for part, letters in events_by_part.items()
            for number, event in enumerate(letters)
        )
    )


@given(corpora(least_events=5, most_reactions=1), st.sampled_from(DRAWN), st.integers(0, 9))
def test_each_thread_is_in_one_part_and_no_part_is_empty(corpus, kind, seed):
    for fold in split(corpus, kind, seed):
        assert sorted(thread for part in parts(fold) for thread in ids(part)) == sorted(ids(corpus))
        assert all(len(part) for part in parts(fold))


@given(
    corpora(least_events=5, most_reactions=0), st.sampled_from(["event", "event-cv", "event-loo"]), st.integers(0, 9)
)
def test_no_event_is_in_two_parts(corpus, kind, seed):
    for fold in split(corpus, kind, seed):
        assert not any(events(one) & events(other) for one, other in combinations(parts(fold), 2))


@given(corpora(least_events=5, most_reactions=0), st.sampled_from(CROSS_VALIDATIONS))
def test_cross_validation_tests_each_thread_once(corpus, kind):
    folds = split(corpus, kind)
    assert (
        len(folds) == fold_count(describe(corpus, "any"), kind) == (len(events(corpus)) if kind == "event-loo" else 5)
    )
    assert sorted(thread for fold in folds for thread in ids(fold.tests["test"])) == sorted(ids(corpus))


@pytest.mark.parametrize("kind", ["event", "mixed"])
def test_sizes_and_classes_are_near_the_shares(demo, kind):
    [fold] = split(demo, kind)
    for part, share in zip(parts(fold), (0.675, 0.1, 0.225), strict=True):
        np.testing.assert_allclose(np.bincount(part.targets) / np.bincount(demo.targets), share, atol=0.04)


def test_each_fold_leaves_one_event_out():
    folds = split(published(train="aaabbcdd"), "event-loo")
    assert [events(fold.tests["test"]) for fold in folds] == [{"a"}, {"b"}, {"c"}, {"d"}]


def test_too_many_events_to_leave_out_are_refused():
    with pytest.raises(UserError, match="there are 301; use `event-cv`"):
        split(published(train=map(str, range(301))), "event-loo")


@pytest.mark.parametrize("kind", MIXED_SPLITS)
def test_a_mixed_split_leaks_events(demo, kind):
    fold = split(demo, kind)[0]
    assert len(events(fold.train) & events(fold.tests["test"])) > 40


@pytest.mark.parametrize("kind", DRAWN)
def test_the_seed_alone_decides_the_draw(demo, kind):
    first, again, other = (ids(split(demo, kind, seed)[0].train) for seed in (1, 1, 2))
    assert first == again != other


def test_a_time_split_trains_on_the_past(demo):
    train, dev, test = (part.times[part.starts] for part in parts(split(demo, "time")[0]))
    assert train.max() <= dev.min() <= dev.max() <= test.min()


def test_unlabelled_threads_take_no_part():
    corpus = corpus_of({"id": "blank"}, *({"id": str(n), "label": "a"} for n in range(9)))
    assert "blank" not in [thread for part in parts(split(corpus, "mixed")[0]) for thread in ids(part)]


@pytest.mark.parametrize(
    ("kind", "message"), [("event", "3 labelled events, and there are 2"), ("time", "4 have none")]
)
def test_an_impossible_split_says_why(kind, message):
    with pytest.raises(UserError, match=message):
        split(published(train="xxyy"), kind)


def test_dev_rows_from_a_test_event_are_dropped():
    [fold] = split(published(train="aabb", dev="ctt", test="tt"), "published")
    assert events(fold.dev) == {"c"}
    assert len(fold.train) == 4


def test_if_too_few_dev_rows_remain_events_move_from_train():
    corpus = published(train="aabbccddeeffgghhiijj", dev="tt", test="tt")
    [fold] = split(corpus, "published")
    assert len(fold.dev) == 2
    assert not events(fold.dev) & (events(fold.train) | {"t"})
    assert len(split(corpus, "published", needs_dev=False)[0].train) == 20


def test_transfer_replaces_overlapping_rows_from_a_cleared_pool():
    [source] = split(published(train="abxx", dev="dx", test="cexy"), "published")
    other = published(train="pq", dev="r", test="xyz")
    # Besides events x and y, the other test part shares one id with the training rows.
    [target] = split(
        replace(other, posts=with_columns(other.posts, id=["1", "2", "3", "4", "5", "train-0a"])), "published"
    )
    fold = transfer(source, target)
    assert sorted(events(fold.train)) == ["b", "c", "e"]
    assert events(fold.dev) == {"d"}
    assert ids(fold.tests["test"]) == ["4", "5", "train-0a"]
