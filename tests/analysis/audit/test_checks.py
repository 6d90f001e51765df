from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rumorray.analysis.audit.phrases import Phrases
from rumorray.analysis.audit.result import Audit
from rumorray.data.schema import STRING, with_columns
from rumorray.report.audit_text import audit_text
from tests.analysis.audit.synthetic import audited, checks, synthetic
from tests.helpers import MINUTE, corpora, corpus_of

STORY = "the old bridge over the northern river fell down late last night"


def post(name, label=None, **columns):
    return {"id": name, "label": label, "text": f"words{name} only{name}", **columns}


def rows(table, *columns):
    return [tuple(row) for row in table[list(columns)].to_numpy().tolist()]


def background(count=60):
    return [post(f"n{number}", "ab"[number % 2], event=f"n{number}") for number in range(count)]


def test_the_descriptive_tables():
    audit = audited(
        corpus_of(
            post("1", "a", event="e", publisher="u", collection="x", time=0),
            {"id": "r", "parent_id": "1", "publisher": "w", "time": 90 * MINUTE},
            {"id": "s", "parent_id": "1", "kind": "repost", "publisher": "u", "time": 30 * MINUTE},
            post("2", "a", event="e", publisher="u", collection="y"),
            post("3", "b", event="e", publisher="u", collection="y"),
            post("4", "b", event="f", publisher="v", collection="y"),
            post("5", text="words4 only4"),
        )
    )
    assert audit.statistics.model_dump(exclude={"parts"}) == {
        "threads": 5,
        "unlabelled": 1,
        "labels": {"a": 2, "b": 2},
        "events": 2,
        "labelling": "post-level",
        "purity": 2 / 3,
        "publishers": 2,
        "users": 3,
        "repeated": 1,
        "repeated_exactly": 1,
        "replies": 1,
        "interactions": 2,
    }
    assert rows(audit.events, "event", "threads", "label") == [("e", 3, "a"), ("f", 1, "b")]
    assert rows(audit.event_sizes, "threads", "events") == [(1, 1), (3, 1)]
    assert audit.collections.iloc[0].tolist() == ["x", "a", 1, 2.0, 1.5]
    used = audit.tendencies.query("publishers > 0")
    assert rows(used, "label", "low", "repeat_publishers") == [("a", 0, 0), ("a", 0.6, 1), ("b", 0.3, 1), ("b", 0.9, 0)]


@given(st.lists(st.none() | st.lists(st.sampled_from("abc"), max_size=6).map(" ".join), max_size=25))
def test_phrases_are_the_words_and_frequent_pairs_of_each_text(texts):
    words = [(text or "").split() for text in texts]
    pairs = [[" ".join(pair) for pair in pairwise(each)] for each in words]
    occurrences = [pair for each in pairs for pair in each]
    phrases = Phrases.of(pa.array(texts, STRING))
    for row, present in enumerate(phrases.present.toarray()):
        found = {phrases.spelled(number) for number in np.flatnonzero(present)}
        sure = {pair for pair in pairs[row] if sum(pair in each for each in pairs) >= 5}
        assert {*words[row], *sure} <= found <= {*words[row], *(p for p in pairs[row] if occurrences.count(p) >= 5)}


def event_with_keyword(labels):
    return [
        post(f"k{number}", label, event="comet", text=f"so{number} green comet seen{number} there{number}")
        for number, label in enumerate(labels)
    ]


def test_an_event_keyword_is_named_and_a_stranger_in_its_event_is_suspected():
    stranger = post("odd", "a", event="comet", text="a recipe for soup")
    tagged = post("tagged", "a", event="comet", text="wow #GreenComet")
    audit = audited(corpus_of(*event_with_keyword("a" * 20), stranger, tagged, *background()))
    assert checks(audit) == ["event_keywords", "suspects"]
    assert '"green comet" is in 20 of the 22 threads' in audit.findings[0].evidence
    assert audit.keywords.iloc[0].tolist() == ["green comet", "event", "a", 20, 20, 1]
    assert rows(audit.suspects, "id", "similarity") == [("odd", pytest.approx(0, abs=1e-3))]


def test_an_event_keyword_is_harmless_if_the_event_has_several_labels():
    audit = audited(corpus_of(*event_with_keyword("ab" * 10), *background()))
    assert audit.events["keyword"][0] == "green comet"
    assert checks(audit) == []


def test_event_keywords_weigh_more_when_the_split_rewards_them():
    corpus = synthetic(plant="event_keywords", replies=0)
    kept_apart, mixed = ({f.check: f.severity for f in audited(corpus, kind).findings} for kind in ("event", "mixed"))
    assert (kept_apart["event_keywords"], mixed["event_keywords"]) == ("medium", "high")


@pytest.mark.parametrize("options", [{}, {"event_size": 1}, {"event_size": 150, "purity": 0}])
def test_a_phrase_that_decides_the_label_is_found_with_many_events_none_or_few(options):
    audit = audited(synthetic(plant="label_keywords", replies=0, **options))
    assert checks(audit)[0] == "label_keywords"
    [(keyword, label)] = rows(audit.keywords.query("kind == 'label'"), "keyword", "label")
    assert ("w0" in keyword.split(), label) == (True, "c0")


def test_unlabelled_test_rows_are_searched_for_in_train():
    audit = audited(
        corpus_of(
            *(row | {"split": "train", "event": None} for row in background(20)),
            post("near", "a", text=f"RT @someone: {STORY.upper()}!", split="train"),
            post("same", "a", text=STORY, split="train"),
            post("exact", text=STORY, split="test"),
            post("reworded", text=f"{STORY} sadly", split="test"),
            post("new", split="test"),
            *(post(part, "a", text=" ", split="train") for part in ("blank", "empty")),
            post("blank too", text=" ", split="test"),
        )
    )
    assert rows(audit.duplicates, "id", "other_id", "exact") == [("exact", "same", True), ("reworded", "near", False)]
    assert (audit.split, checks(audit)) == ("published", ["duplicates"])
    assert "2 of 4 test threads have a copy in train (1 word for word)" in audit.findings[0].evidence
    assert "the probes use the `mixed` split" in audit.notes[0]


def test_an_event_in_dev_and_test_is_found_though_training_drops_those_dev_rows():
    parts = {"train": "eeff", "dev": "ggh", "test": "gii"}
    posts = [
        post(f"{part}{number}", "ab"[number % 2], event=event, split=part)
        for part, events in parts.items()
        for number, event in enumerate(events)
    ]
    audit = audited(corpus_of(*posts))
    assert audit.shared_events.to_numpy().tolist() == [["g", "test", 1, "dev", 2]]
    assert [finding.title for finding in audit.findings] == ["The test and dev parts share events"]


def test_the_odd_label_among_copies_is_the_conflict():
    copies = [post(name, label, text=STORY, event="e") for name, label in zip("xyz", "baa", strict=True)]
    audit = audited(corpus_of(*copies, post("unlabelled", text=STORY), *background(12)))
    assert rows(audit.conflicts, "id", "label", "other_id", "other_label") == [("x", "b", "y", "a")]
    assert checks(audit) == ["conflicts"]


def test_a_field_that_only_test_lacks_is_found():
    corpus = synthetic(threads=200, event_size=1, replies=0)
    tested = np.arange(200) >= 150
    changes = {"split": np.where(tested, "test", "train"), "feature.likes": pa.array(np.ones(200), mask=tested)}
    audit = audited(replace(corpus, posts=with_columns(corpus.posts, **changes)))
    assert checks(audit) == ["missing_shift"]
    assert "feature.likes is missing for 100% of test threads and 0% of train" in audit.findings[0].evidence


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "posts",
    [
        [{"id": "1"}],
        [post("1", "a")],
        [post(str(number)) for number in range(9)],
        [post(str(number), split=("train", "test")[number % 2], event="ef"[number // 5]) for number in range(9)],
        [post(str(number), "a", publisher="u", time=number) for number in range(30)],
        [post(str(number), "ab"[number % 2], event="topic", text="same", time=0) for number in range(30)],
        [post(str(number), str(number), time=number) for number in range(60)],
    ],
    ids=["bare", "one post", "no labels", "unlabelled parts", "one label", "one event and text", "a label each"],
)
def test_degenerate_datasets_get_an_audit(posts):
    audit = audited(corpus_of(*posts))
    assert audit.statistics.threads == len(posts)
    assert set(checks(audit)) <= {"duplicates", "conflicts", "shared_events"}
    assert audit_text(audit).startswith("sample: ")


@pytest.mark.filterwarnings("error")
@settings(max_examples=6)
@given(corpora())
def test_any_corpus_gets_an_audit_that_survives_json(corpus):
    audit = audited(corpus)
    again = Audit.model_validate_json(audit.model_dump_json())
    assert again.findings == audit.findings
    assert again.probes.dtypes.equals(audit.probes.dtypes)
    assert sum(audit.statistics.labels.values()) == len(corpus)
