from dataclasses import replace

import numpy as np
import pytest

import rumorray
from rumorray.data.catalog import CATALOG, labelling_digest, obtain
from rumorray.data.dataset import stored_names
from rumorray.data.splits import split, transfer
from rumorray.errors import UserError
from tests.helpers import corpus_of, ids


def test_a_dataset_is_built_once(home, monkeypatch):
    first = obtain("demo", home)
    monkeypatch.setitem(CATALOG, "demo", replace(CATALOG["demo"], build=pytest.fail))
    assert obtain("demo", home) == first


@pytest.mark.parametrize("expected", [{"threads": 1}, {"posts": 1}, {"labelling": "other"}])
def test_a_dataset_with_the_wrong_content_is_not_stored(home, monkeypatch, expected):
    monkeypatch.setitem(CATALOG, "demo", replace(CATALOG["demo"], **expected))
    with pytest.raises(UserError, match="not the published ones"):
        obtain("demo", home)
    assert stored_names(home) == []


def test_a_misspelt_dataset_gets_a_suggestion(home):
    with pytest.raises(UserError, match="Did you mean 'twitter15'"):
        obtain("Twiter15", home)


@pytest.mark.parametrize(
    ("name", "sizes", "events"),
    [
        ("twitter15", (1004, 149, 337), 298),
        ("twitter16", (548, 83, 187), 182),
        ("pheme", (660, 97, 216), 9),
        ("pheme-bow", (660, 97, 216), 9),
    ],
)
def test_the_real_datasets_have_the_papers_sizes(real_data, name, sizes, events):
    info = obtain(name, real_data)
    assert (info.parts, info.events) == (dict(zip(("train", "dev", "test"), sizes, strict=True)), events)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("pheme-rumor", {"non-rumor": 4023, "rumor": 2402}),
        ("pheme-veracity", {"false": 638, "true": 1067, "unverified": 697}),
        ("weibo", {"non-rumor": 1849, "rumor": 1538}),
    ],
)
def test_the_real_tasks_have_their_authors_labels(real_data, name, labels):
    corpus = rumorray.load_corpus(name)
    assert dict(zip(corpus.labels, np.bincount(corpus.targets), strict=True)) == labels


def test_the_real_transfers_replace_107_and_42_rows(real_data):
    folds = [split(rumorray.load_corpus(name), "published")[0] for name in ("twitter15", "twitter16")]
    for source, target, replaced in ((*folds, 107), (*reversed(folds), 42)):
        train = transfer(source, target, removes="events").train
        assert len(train) == len(source.train)
        assert len(set(ids(source.train)) - set(ids(train))) == replaced


def test_the_real_transfer_leaves_out_the_ottawa_shooting_under_its_other_names(real_data):
    folds = [split(rumorray.load_corpus(name), "published")[0] for name in ("twitter15", "twitter16")]
    for removes, left in (("events", {"CIKM_70", "CIKM_72"}), ("stories", set())):
        train = transfer(*folds, removes=removes).train
        assert (len(train), {"CIKM_70", "CIKM_72"} & set(train.source_column("event").to_pylist())) == (1004, left)


def test_labels_of_a_withheld_part_do_not_count_as_content():
    def digest(train, test):
        posts = {"id": "a", "split": "train", "label": train}, {"id": "b", "split": "test", "label": test}
        return labelling_digest(corpus_of(*posts), withheld="test")

    assert digest("0", None) == digest("0", "1") != digest("1", "1")


@pytest.mark.parametrize(
    ("name", "sizes", "metric"),
    [
        ("ct22-1a-en", (2122, 195, 574, 149), "f1"),
        ("ct22-1b-nl", (1950, 181, 534, 1358), "accuracy"),
        ("ct22-1c-bg", (2708, 250, 735, 325), "f1"),
    ],
)
def test_the_real_claim_datasets_have_the_labs_sizes_and_features(real_data, name, sizes, metric):
    info, posts = obtain(name, real_data), rumorray.load_corpus(name).posts.to_pandas()
    assert posts["split"].value_counts().to_dict() == dict(
        zip(("train", "dev", "dev_test", "test"), sizes, strict=True)
    )
    assert (info.labels, info.positive, info.metric, "events" in info.fields) == (("0", "1"), "1", metric, False)
    found = posts["feature.followers"].notna().groupby(posts["split"]).mean()
    assert found["test"] < 0.03 < 0.99 < found.drop("test").min()


def test_the_mixed_claims_hold_five_languages_without_their_test_parts(real_data):
    posts = rumorray.load_corpus("ct22-1a-all").posts.to_pandas()
    assert posts["lang"].value_counts().to_dict() == {"es": 9990, "ar": 3439, "en": 2891, "bg": 2567, "nl": 1247}
    assert set(posts["split"]) == {"train", "dev", "dev_test"}
    assert posts.query("lang == 'es'")["feature.likes"].notna().sum() == 7218


def test_the_real_bulgarian_gold_has_11_positives(real_data):
    fold = split(rumorray.load_corpus("ct22-1c-bg"), "published")[0]
    assert (list(fold.tests), fold.tests["test"].targets.sum()) == (["test", "dev_test"], 11)
