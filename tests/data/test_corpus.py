import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.corpus import Corpus
from rumorray.data.dataset import content_digest, dataset_file, read_corpus, read_info
from rumorray.data.trees import depths
from rumorray.errors import UserError
from tests.helpers import corpora, corpus_of, store_dataset


def parent_ids(corpus):
    return dict(zip(corpus.column("id").to_pylist(), corpus.column("parent_id").to_pylist(), strict=True))


def test_rows_in_any_order_gather_into_threads_by_time():
    corpus = corpus_of(
        {"id": "undated", "parent_id": "a"},
        {"id": "late", "parent_id": "early", "time": 9},
        {"id": "a", "time": 5},
        {"id": "b"},
        {"id": "early", "parent_id": "a", "time": 1},
    )
    assert corpus.column("id").to_pylist() == ["a", "early", "late", "undated", "b"]
    assert depths(corpus.parents).tolist() == [0, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        ([{"id": "a"}, {"id": "a"}], "more than one post"),
        ([{"id": "a"}, {"id": "b", "parent_id": "gone"}], "'b' leads to no source"),
        ([{"id": "a"}, {"id": "b", "parent_id": "c"}, {"id": "c", "parent_id": "b"}], "cycle"),
    ],
)
def test_broken_threads_are_named(posts, message):
    with pytest.raises(UserError, match=message):
        corpus_of(*posts)


def test_a_deep_chain_needs_no_recursion():
    chain = corpus_of({"id": "0"}, *({"id": str(n), "parent_id": str(n - 1)} for n in range(1, 10_001)))
    assert depths(chain.parents).tolist() == list(range(10_001))


@given(corpora(), st.integers(0, 99))
def test_a_kept_post_hangs_from_its_nearest_kept_ancestor(corpus, seed):
    before = parent_ids(corpus)
    after = parent_ids(corpus.keep(np.random.default_rng(seed).random(len(corpus.posts)) < 0.5))
    for post, parent in after.items():
        expected = before[post]
        while expected is not None and expected not in after:
            expected = before[expected]
        assert parent == expected


def test_the_digest_follows_content_and_not_layout(demo):
    halves = demo.take(np.arange(100)).joined(demo.take(np.arange(100, len(demo))))
    assert content_digest(halves) == content_digest(demo)
    variants = [
        [{"id": "a", "text": "xy"}, {"id": "b", "text": ""}],
        [{"id": "a", "text": "x"}, {"id": "b", "text": "y"}],
        [{"id": "a", "text": "xy"}, {"id": "b"}],
    ]
    assert len({content_digest(corpus_of(*posts)) for posts in variants}) == 3


def test_a_stored_dataset_reads_back_whole(demo, home):
    store_dataset(demo, "copy")
    read = read_corpus(home, read_info(home, "copy"))
    assert isinstance(read, Corpus)
    assert read.posts.equals(demo.posts)
    assert read.labels == demo.labels


def test_a_dataset_of_a_newer_format_is_refused(demo, home):
    dataset_file(home, "new").write_parquet(demo.posts.replace_schema_metadata({"rumorray.format": "2"}))
    with pytest.raises(UserError, match="format 2"):
        read_info(home, "new")


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "", "a\n"])
def test_a_dataset_name_cannot_leave_its_folder(name, home):
    with pytest.raises(UserError, match="cannot name a dataset"):
        dataset_file(home, name)
