"""Stories that two datasets tell under different event names."""

import pytest

import rumorray
from rumorray.data.splits import split, transfer
from rumorray.data.stories import retelling
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.upgrade import old_version
from tests.helpers import corpus_of, ids, run_here, store_dataset, write_job


def dataset(name, **further):
    """Threads with no word in common, and further ones as `ID=(PART, EVENT, TEXT)`."""
    parts = ["train"] * 12 + ["dev"] * 4 + ["test"] * 6
    rows = {f"{name}{n}": (part, f"{name}-{n}", f"{name}{n}x {name}{n}y") for n, part in enumerate(parts)} | further
    return corpus_of(
        *(
            {"id": post, "split": part, "event": event, "text": text, "label": "ab"[number % 2]}
            for number, (post, (part, event, text)) in enumerate(rows.items())
        )
    )


SOURCE = dataset(
    "s",
    alike=("train", "E7", "the harbour bridge collapsed tonight"),
    same_event=("train", "E7", "so sad"),
    in_dev=("dev", "E8", "harbour bridge has collapsed"),
    in_pool=("test", "E9", "photo: collapsed harbour bridge"),
    one_of_many=("train", "news", "harbour bridge collapsed, police say"),
    **{topic: ("train", "news", topic) for topic in ("rates", "football", "weather", "films", "recipes")},
)
TARGET = dataset("t", story=("test", "bridge", "Harbour bridge collapsed"))
RETOLD = {"alike", "same_event", "in_dev", "in_pool", "one_of_many"}


@pytest.fixture(autouse=True)
def stored():
    store_dataset(SOURCE, "source")
    store_dataset(TARGET, "target")


def test_threads_on_a_test_story_give_way_to_others():
    [source], [target] = (split(each, "published") for each in (SOURCE, TARGET))
    fold, papers = (transfer(source, target, removes=rule) for rule in ("stories", "events"))
    assert (ids(papers.train), ids(papers.dev)) == (ids(source.train), ids(source.dev))
    assert not RETOLD & {*ids(fold.train), *ids(fold.dev)}
    assert set(ids(source.train)) - RETOLD <= set(ids(fold.train))
    assert len(fold.train) == len(source.train)


def test_threads_without_text_tell_no_story():
    blank = corpus_of({"id": "a"}, {"id": "b", "text": "..."})
    assert not retelling(blank, blank).any()


def test_the_papers_rule_is_a_cell_of_its_own_and_alone_takes_an_earlier_releases_results(tmp_path, home):
    setups = []
    for keys in ({}, {"transfer_removes": "events"}):
        job = write_job(tmp_path, datasets=["source"], transfer=[["source", "target"]], **keys)
        run_here(job)
        setups.append(requests_of(load_job(job), home)[-1].setup)
    assert rumorray.results()[["overrides", "stale"]].to_numpy().tolist() == [
        ["{}", False],
        ['{"transfer_removes": "events"}', False],
        ["{}", False],
    ]
    assert rumorray.results(job)["overrides"].tolist() == ["{}", '{"transfer_removes": "events"}']
    assert [bool(old_version(setup, setup.implementation, home)) for setup in setups] == [False, True]


def test_the_audit_of_a_transfer_finds_what_the_papers_rule_leaves():
    clean, papers = (
        rumorray.audit("source", test_dataset="target", transfer_removes=rule) for rule in ("stories", "events")
    )
    [found] = (each for each in papers.findings if each.check == "shared_stories")
    assert '1 of 7 test threads (most in "bridge") tell the same story as 2 training threads' in found.evidence
    assert "shared_stories" not in [each.check for each in clean.findings]
    assert (clean.dataset, clean.statistics.parts) == ("source to target", {"train": 20, "dev": 4, "test": 7})
    with pytest.raises(rumorray.UserError, match="one test part"):
        rumorray.audit("source", test_dataset="target", split="mixed-cv")
