from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import rumorray
from rumorray.data.deadlines import Deadline
from rumorray.data.schema import STRING, with_columns
from rumorray.data.splits import split
from rumorray.evaluation.fitting import Fitting
from rumorray.models.chance import Majority
from rumorray.store.results import Store
from tests.helpers import corpus_of, ids, run_here, store_dataset, write_job

PSA = {"name": "meantext-psa-sum", "epochs": 1, "vector_size": 8}
SMAN = {"name": "sman", "epochs": 4, "vector_size": 8, "filters": 4, "user_size": 8, "heads": 2, "batch_size": 64}


class Spy(Majority):
    def predict_proba(self, unlabelled):
        self.seen.append(unlabelled)
        return super().predict_proba(unlabelled)


def spied(fold, deadlines):
    model = Spy(rumorray.Settings(), rumorray.Task(fold.train.labels))
    model.seen = []
    fitted = Fitting(lambda: model, "threshold", rumorray.Context()).fit(fold.train, fold.dev)
    for deadline in deadlines:
        fitted.predict(fold.tests["test"], deadline)
    return fitted.train, model.seen


def test_a_model_trains_on_whole_threads_and_scores_cut_ones_without_labels(demo):
    train, [early, whole] = spied(split(demo, "event")[0], ["30min", "all"])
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
@pytest.mark.parametrize("model", [PSA, SMAN], ids=["dev chooses the threshold", "dev chooses the epoch too"])
def test_permuting_test_labels_changes_no_prediction(binary_demo, home, tmp_path, history, model):
    demo, task = binary_demo, {"positive": "rumor", "metric": "f1"}
    labels, tested = demo.column("label").to_numpy(zero_copy_only=False), demo.starts[demo.events % 5 == 4]
    labels[tested] = np.random.default_rng(0).permutation(labels[tested])
    store_dataset(with_published_split(demo), "plain", **task)
    store_dataset(with_published_split(demo, labels), "permuted", **task)
    run_here(write_job(tmp_path, datasets=["plain", "permuted"], models=[model], history=history))
    one, other = Store(home).read(["targets", "probabilities", "threshold", "predicted"], status=["ok"]).to_pylist()
    assert one.pop("targets") != other.pop("targets")
    assert one == other
    assert one["threshold"] != 0.5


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


COUNTER = """
import numpy as np
from rumorray import ModelSpec
from rumorray.models.chance import Majority

class Counter(Majority):
    spec = ModelSpec(ignores=frozenset({"deadline"}))

    def predict_proba(self, unlabelled):
        return np.eye(2)[1 * (unlabelled.source_column("feature.retweets").fill_null(0).to_numpy() > 50)]
"""


def test_a_final_count_does_not_reach_a_model_at_a_deadline(binary_demo, tmp_path):
    is_rumor = binary_demo.targets[binary_demo.thread_of]
    features = {"feature.retweets": 100.0 * is_rumor, "feature.verified": pa.array(["1"] * len(is_rumor), STRING)}
    counted = replace(binary_demo, posts=with_columns(binary_demo.posts, **features))
    store_dataset(counted, "counted")
    (tmp_path / "counter.py").write_text(COUNTER)
    models = [{"name": "rumor-best", "reads": "features"}, "counter.py:Counter"]
    run_here(write_job(tmp_path, datasets=["counted"], models=models, deadlines=["1min", "all"]))
    scores = rumorray.results().groupby("deadline")["macro_f1"]
    assert (scores.max()["1min"] < 0.5, scores.min()["all"]) == (True, 1)
    assert Deadline.parse("1min").cut(counted).has("feature.verified").all()
