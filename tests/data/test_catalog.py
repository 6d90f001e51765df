from dataclasses import replace

import pytest

import rumorray
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.dataset import stored_names
from rumorray.data.splits import split, transfer
from rumorray.errors import UserError
from tests.helpers import ids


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


def test_the_real_transfers_replace_107_and_42_rows(real_data):
    folds = [split(rumorray.load_corpus(name), "published")[0] for name in ("twitter15", "twitter16")]
    for source, target, replaced in ((*folds, 107), (*reversed(folds), 42)):
        train = transfer(source, target).train
        assert len(train) == len(source.train)
        assert len(set(ids(source.train)) - set(ids(train))) == replaced
