import json
import os
from pathlib import Path

import pytest

import rumorray
from rumorray.analysis.audit import cache, examination
from rumorray.api import auditing
from rumorray.data.dataset import dataset_file
from rumorray.errors import UserError
from rumorray.report.audit_text import audit_text
from tests.analysis.audit.synthetic import checks, synthetic
from tests.helpers import command, corpus_of, store_dataset


def texts(*lines):
    return corpus_of(*({"id": str(row), "text": line, "label": "ab"[row % 2]} for row, line in enumerate(lines)))


@pytest.fixture
def examinations(monkeypatch):
    """The audits that were computed, and not read from the cache."""
    calls, examine = [], examination.examine
    monkeypatch.setattr(examination, "examine", lambda *arguments: calls.append(arguments) or examine(*arguments))
    return calls


def test_the_command_prints_json_and_then_a_table_from_the_cache():
    store_dataset(synthetic(1, plant="date"), "mine")
    done = command("audit", "mine", "--split", "event-cv", "--split-seed", 3, "--format", "json")
    audit = json.loads(done.stdout)
    assert (audit["format"], audit["split"], audit["split_seed"]) == (1, "event-cv", 3)
    accuracies = {probe["name"]: probe["accuracy"] for probe in audit["probes"]}
    assert accuracies["date"] > accuracies["publisher_post_count"]
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = command("audit", "mine", "--split", "event-cv", "--split-seed", 3, env=timed)
    [finding] = audit["findings"]
    assert finding["check"] == "date"
    assert f"1. [{finding['severity']}] {finding['title']}" in done.stdout
    assert not {"sklearn", "torch", "ray"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_an_audit_is_kept_until_the_data_the_split_or_the_code_changes(examinations, monkeypatch):
    store_dataset(texts("one", "two", "three", "four"), "mine")
    assert rumorray.audit("mine").model_dump_json() == rumorray.audit("mine").model_dump_json()
    assert len(examinations) == 1
    rumorray.audit("mine", split_seed=1)
    store_dataset(texts("one", "two", "three", "four", "five"), "mine")
    assert rumorray.audit("mine").statistics.threads == 5
    monkeypatch.setattr(cache, "REVISION", "edited")
    rumorray.audit("mine")
    assert len(examinations) == 4


def test_a_damaged_or_unwritable_cache_costs_only_time(home):
    store_dataset(texts("one", "two", "three"), "mine")
    folder = Path((home / "audits").path)
    folder.write_text("in the way")
    expected = rumorray.audit("mine").model_dump_json()
    folder.unlink()
    rumorray.audit("mine")
    [file] = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-20])
    assert rumorray.audit("mine").model_dump_json() == expected


def test_copies_are_sought_in_other_datasets_as_they_arrive(home, monkeypatch):
    store_dataset(texts("red sky tonight", "blue sea today", "green hill", None), "mine")
    store_dataset(texts("green hill"), "mine-small", family="mine")
    assert rumorray.audit("mine").overlaps.empty
    store_dataset(texts("red sky tonight", "Blue sea, today!", "other", None), "theirs")
    Path(dataset_file(home, "broken").path).write_text("not a dataset")
    audit = rumorray.audit("mine")
    assert audit.overlaps[["dataset", "threads", "exact"]].to_numpy().tolist() == [["theirs", 2, 1]]
    assert checks(audit) == ["overlaps"]
    assert audit.notes[-1].startswith("broken was not searched")
    monkeypatch.setattr(auditing, "_MOST_OTHER_THREADS", 3)
    assert "theirs was not searched for copies, being too large" in rumorray.audit("mine").notes[-1]


def test_posts_and_labels_reach_the_terminal_as_plain_text():
    text = "[bold]look\x1b[2J\x9b here"
    store_dataset(corpus_of(*({"id": label, "text": text, "label": label} for label in ("a\x07", "b", "c"))), "mine")
    printed = audit_text(rumorray.audit("mine"), 60)
    assert "[bold]look" in printed
    assert all(line.isprintable() and len(line) <= 60 for line in printed.split("\n"))


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ("mien", {}, "Did you mean 'mine'"),
        ("mine", {"split": "evnt"}, "Did you mean 'event'"),
        ("mine", {"split": "time"}, "mine has no times"),
        ("mine", {"split": "published"}, "no published split"),
        ("mine", {"split_seed": -1}, "from 0 to"),
    ],
)
def test_a_mistake_is_named(dataset, options, message):
    store_dataset(texts("one", "two", "three"), "mine")
    with pytest.raises(UserError, match=message):
        rumorray.audit(dataset, **options)
