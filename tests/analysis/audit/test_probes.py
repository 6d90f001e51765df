from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from rumorray.analysis.audit.examination import examine
from rumorray.data.dataset import describe
from rumorray.data.schema import with_columns
from rumorray.data.splits import split
from tests.analysis.audit.synthetic import PLANTS, SHAPES, audited, checks, synthetic
from tests.helpers import corpus_of


def shortcuts(audit):
    return audit.probes.query("shortcut")["name"].tolist()


@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_shortcut_is_found_and_comes_first(plant):
    audit = audited(synthetic(1, plant=plant))
    assert plant in shortcuts(audit)
    assert checks(audit)[0] == ("propagation" if plant in ("interaction_count", "time_range") else plant)


@pytest.mark.parametrize("shape", SHAPES)
def test_clean_data_is_quiet(shape):
    assert checks(audited(synthetic(**SHAPES[shape]))) == []


@pytest.mark.slow
def test_false_alarms_are_rare():
    found = [checks(audited(synthetic(seed, **options))) for seed in range(100, 108) for options in SHAPES.values()]
    assert sum(map(bool, found)) <= 0.05 * len(found), found


def test_a_clue_to_a_rare_label_is_found_though_it_cannot_raise_accuracy():
    audit = audited(synthetic(threads=2_000, event_size=1, shares=(0.05, 0.95), replies=0, plant="missing"))
    [probe] = audit.probes.query("name == 'missing'").to_dict("records")
    assert probe["accuracy"] <= probe["chance"] + 0.01
    assert probe["balanced_accuracy"] > 0.7
    assert [finding.title for finding in audit.findings] == ["What is missing from a thread hints at the label"]


def test_a_probe_of_a_binary_task_gets_its_f1_by_a_threshold_as_the_models_do():
    corpus = synthetic(threads=2_000, event_size=1, shares=(0.05, 0.95), replies=0, plant="missing")
    audit = examine(corpus, describe(corpus, "sample", positive="c0"), None, 0, {})
    [probe] = audit.probes.query("name == 'missing'").to_dict("records")
    # A gap marks 83% of the rare label and 15% of the rest: never the likelier label, and an F1 of 0.35.
    assert probe["f1"] == pytest.approx(0.35, abs=0.1)


def test_a_probe_that_only_recognises_events_is_blamed_on_the_split():
    audit = audited(synthetic(event_size=20), "mixed")
    assert audit.probes.set_index("name").loc["date", "accuracy"] > 0.8
    assert checks(audit) == ["shared_events"]
    assert "scores 100.0%" in audit.findings[0].evidence


def test_missing_times_are_not_taken_for_a_date_shortcut():
    corpus = synthetic(event_size=1, replies=0)
    times = pa.array(corpus.times, mask=corpus.targets == 0)
    assert checks(audited(replace(corpus, posts=with_columns(corpus.posts, time=times)))) == ["missing"]


def test_tweet_ids_stand_in_for_times_and_row_numbers_do_not():
    def sorted_by_label(first, step):
        return corpus_of(*({"id": str(first + row * step), "label": "ab"[row // 100]} for row in range(200)))

    assert checks(audited(sorted_by_label(5 * 10**17, 10**14))) == ["date"]
    assert audited(sorted_by_label(1, 1)).probes.empty


def test_copies_of_a_post_are_not_independent_evidence():
    rng = np.random.default_rng(0)
    posts = [
        {"id": f"{story}-{copy}", "text": f"story{story}", "label": label, "time": story * 10**8 + copy}
        for story, label in enumerate(rng.choice(["a", "b"], 30))
        for copy in range(15)
    ]
    assert checks(audited(corpus_of(*posts))) == ["duplicates"]


@pytest.mark.parametrize("kind", ["event", "event-cv", "time"])
def test_probes_are_scored_on_the_test_part_that_models_get(kind):
    corpus = synthetic(threads=150, replies=0)
    folds = split(corpus, kind)
    targets = np.concatenate([fold.tests["test"].targets for fold in folds])
    audit = audited(corpus, kind)
    assert audit.probes["chance"].tolist() == pytest.approx([np.bincount(targets).max() / len(targets)] * 5)
    assert audit.statistics.parts["train"] == len(folds[0].train)
    assert (audit.probes.eval("low <= accuracy <= high")).all()
