from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import rumorray
from rumorray.data.schema import with_columns
from rumorray.data.splits import split
from rumorray.experiment.evaluation import evaluate
from rumorray.models.chance import Majority
from rumorray.store.results import Store
from tests.helpers import corpus_of, ids, run_here, store_dataset, write_job


class Spy(Majority):
    def predict_proba(self, unlabelled):
        self.seen.append(unlabelled)
        return super().predict_proba(unlabelled)


def spied(fold, views):
    trained_on, seen = [], []

    def fit(train, dev):
        model = Spy(rumorray.Settings(), rumorray.Task(train.labels))
        model.seen = seen
        model.fit(train, dev, rumorray.Context())
        trained_on.append(train)
        return model

    return evaluate(fit, fold, views), trained_on, seen


def test_a_model_trains_on_whole_threads_and_scores_cut_ones_without_labels(demo):
    _, [train], [early, whole] = spied(split(demo, "event")[0], [("test", "30min"), ("test", "all")])
    assert early.minutes.max() <= 30 < min(whole.minutes.max(), train.minutes.max())
    assert not any(test.has(name).any() for test in (early, whole) for name in ("label", "split", "collection"))


def test_cross_validation_is_scored_once_on_the_pooled_predictions(demo, home, tmp_path):
    run_here(write_job(tmp_path, splits=["event-cv"]))
    [pooled] = Store(home).read(["ids"]).to_pylist()
    assert sorted(pooled["ids"]) == sorted(ids(demo))


def test_a_part_that_the_model_refuses_fails_alone(tmp_path, monkeypatch):
    def picky(self, unlabelled):
        if ids(unlabelled) == ["test"]:
            raise rumorray.UserError("It lacks features.")
        return np.ones((len(unlabelled), 1))

    monkeypatch.setattr(Majority, "predict_proba", picky)
    posts = ({"id": part, "split": part, "label": "1"} for part in ("train", "dev_test", "test"))
    store_dataset(corpus_of(*posts), "claims")
    run_here(write_job(tmp_path, datasets=["claims"]))
    cells = rumorray.results().set_index("part")
    assert cells["seeds"].to_dict() == {"dev_test": 1, "test": 0}
    assert cells["error"]["test"] == "It lacks features."


def with_published_split(demo, labels=None):
    parts = np.array(["train", "train", "train", "dev", "test"])[demo.events % 5][demo.thread_of]
    posts = with_columns(demo.posts, split=pa.array(parts, mask=~demo.is_kind("source")))
    return replace(demo, posts=posts if labels is None else with_columns(posts, label=labels))


@pytest.mark.parametrize("history", ["prior", "batch"])
def test_permuting_test_labels_changes_no_prediction(demo, home, tmp_path, history):
    labels, tested = demo.column("label").to_numpy(zero_copy_only=False), demo.starts[demo.events % 5 == 4]
    labels[tested] = np.random.default_rng(0).permutation(labels[tested])
    store_dataset(with_published_split(demo), "plain")
    store_dataset(with_published_split(demo, labels), "permuted")
    model = {"name": "meantext-psa-sum", "epochs": 1, "vector_size": 8}
    run_here(write_job(tmp_path, datasets=["plain", "permuted"], models=[model], history=history))
    one, other = Store(home).read(["probabilities", "targets"], status=["ok"]).to_pylist()
    assert one["targets"] != other["targets"]
    assert one["probabilities"] == other["probabilities"]


def test_a_result_says_when_its_test_part_lacks_a_class_and_still_counts_it(demo, tmp_path):
    corpus = with_published_split(demo)
    store_dataset(corpus.where((corpus.events % 5 != 4) | (corpus.targets == 0)), "lopsided", positive="non-rumor")
    run_here(write_job(tmp_path, datasets=["lopsided"], models=["random"]))
    [cell] = rumorray.results().to_dict("records")
    assert cell["absent_labels"] == "false, true, unverified"
    assert cell["macro_f1"] == pytest.approx(cell["f1"] / 4)


def test_transfer_matches_labels_by_name(demo, tmp_path):
    store_dataset(demo.where(demo.events < 40), "first")
    for name, labels in [("second", demo.labels), ("reordered", demo.labels[::-1])]:
        store_dataset(replace(demo.where(demo.events >= 40), labels=labels), name)
    pairs = [["first", "second"], ["first", "reordered"]]
    run_here(
        write_job(tmp_path, datasets=[], transfer=pairs, splits=["time"], models=[{"name": "meantext", "epochs": 2}])
    )
    one, other = rumorray.results()["accuracy"]
    assert one == other


@pytest.mark.parametrize("answer", [np.ones((1, 4)) / 4, np.full((128, 4), np.nan), np.ones((128, 4))])
def test_what_is_not_a_probability_fails_the_fit(tmp_path, monkeypatch, answer):
    monkeypatch.setattr(Majority, "predict_proba", lambda self, unlabelled: answer[: len(unlabelled)])
    run_here(write_job(tmp_path))
    [cell] = rumorray.results().to_dict("records")
    assert (cell["seeds"], cell["failed"]) == (0, 1)
    assert "predict_proba gave" in cell["error"]
