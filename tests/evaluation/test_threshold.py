from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import precision_recall_curve

import rumorray
from rumorray import Task
from rumorray.evaluation.threshold import choose_threshold, decide
from rumorray.store.results import Store
from tests.helpers import run_here, store_dataset, write_job

TASK = Task(("fine", "rumor"), positive="rumor", metric="f1")
TIMID = {"name": "meantext", "epochs": 3}  # ranks well, and gives no post a probability of a half


def columns(chances):
    return np.stack([1 - chances, chances], axis=1).astype(np.float32)


def drawn(random, posts):
    """A tenth are positive, and the model's probabilities are far too low."""
    targets = (random.random(posts) < 0.1).astype(int)
    return targets, columns(expit(0.3 * (1.5 * targets + random.normal(size=posts)) - 3))


def best_cut(targets, probabilities):
    precision, recall, cuts = precision_recall_curve(targets, probabilities[:, 1])
    return cuts[(precision * recall / (precision + recall + 1e-12))[:-1].argmax()]


def test_on_200_posts_it_is_steadier_and_scores_higher_than_the_best_cut():
    random = np.random.default_rng(0)
    devs, (targets, probabilities) = [drawn(random, 200) for _ in range(100)], drawn(random, 20_000)
    ours, textbook = [choose_threshold(*dev, TASK) for dev in devs], [best_cut(*dev) for dev in devs]

    def f1(cuts):
        labels = np.stack([decide(probabilities, TASK, cut) for cut in cuts])
        return 2 * (labels & targets).sum(axis=1) / (labels.sum(axis=1) + targets.sum())

    assert np.std(ours) < 0.7 * np.std(textbook)
    assert f1(ours).mean() > f1(textbook).mean() + 0.01


@pytest.mark.parametrize(("metric", "expected"), [("accuracy", 0.5), ("f1", 0.38), ("average_precision", 0.38)])
def test_calibrated_probabilities_get_the_cut_that_theory_gives(metric, expected):
    random = np.random.default_rng(0)
    chances = random.random(20_000)  # the best F1 is then 0.764, and the best cut half of it
    chosen = choose_threshold((random.random(20_000) < chances) * 1, columns(chances), replace(TASK, metric=metric))
    assert chosen == pytest.approx(expected, abs=0.015)


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1, width=32))), st.sampled_from(["accuracy", "f1"]))
def test_any_dev_part_gives_a_probability_whichever_label_comes_first(posts, metric):
    targets, chances = np.array(posts).reshape(-1, 2).T
    task, probabilities = replace(TASK, metric=metric), columns(chances)
    chosen = choose_threshold(targets.astype(int), probabilities, task)
    assert 0 < chosen < 1
    assert chosen == choose_threshold(1 - targets, probabilities[:, ::-1], replace(task, labels=task.labels[::-1]))


def test_classes_that_do_not_overlap_are_told_apart():
    targets = np.arange(40) % 2
    probabilities = columns(0.1 + targets / 10 + np.arange(40) / 1000)
    assert (decide(probabilities, TASK, choose_threshold(targets, probabilities, TASK)) == targets).all()


@pytest.mark.parametrize("split", ["mixed", "event-cv"])
@pytest.mark.parametrize("model", [TIMID, {"name": "rumor-best", "preset": "fast"}], ids=lambda model: model["name"])
def test_run_and_train_give_the_same_scores_and_threshold(tmp_path, binary_demo, split, model):
    store_dataset(binary_demo, "binary", positive="rumor", metric="f1")
    run_here(write_job(tmp_path, datasets=["binary"], models=[model], splits=[split]))
    [row], settings = rumorray.results(per_seed=True).to_dict("records"), dict(model)
    trained = rumorray.train("binary", settings.pop("name"), out=tmp_path / "m", split=split, settings=settings)
    trained = trained[trained["metric"].isin(row)]
    assert trained["score"].tolist() == [row[name] for name in trained["metric"]]
    assert row["f1"] > 0.3
    if split == "mixed":
        assert rumorray.load(tmp_path / "m").manifest.threshold == row["threshold"] != 0.5


@pytest.mark.parametrize("model", [TIMID, {"name": "rumor-best", "preset": "fast"}], ids=lambda model: model["name"])
def test_neither_the_metric_nor_the_decision_moves_the_probabilities(tmp_path, home, binary_demo, model):
    for metric in ("f1", "accuracy"):
        store_dataset(binary_demo, metric, positive="rumor", metric=metric)
    models = [model, model | {"label": "paper", "decide": "likeliest"}]
    run_here(write_job(tmp_path, datasets=["f1", "accuracy"], models=models, splits=["mixed"]))
    rows = Store(home).read(["model", "overrides", "threshold", "probabilities", "predicted"]).to_pylist()
    assert len(rows) == 4
    for row in rows:
        probabilities = np.reshape(row["probabilities"], (-1, 2))
        assert row["probabilities"] == rows[0]["probabilities"]
        assert row["predicted"] == decide(probabilities, TASK, row["threshold"]).tolist()
        assert (row["threshold"] is None) == (row["model"] == "paper") == ("likeliest" in row["overrides"])
