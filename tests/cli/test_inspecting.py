"""`errors` and `models`, and the filters that the commands on stored results share."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import rumorray
from rumorray.cli import app
from rumorray.models.registry import MODELS
from rumorray.report.scores import score_table
from rumorray.store.results import Store
from tests.helpers import corpus_of, run_here, store_dataset, write_job
from tests.report.stores import store_cell


def printed(*words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def stored():
    for model in "ab":
        for axes in ({}, {"split": "mixed"}, {"deadline": "60min"}, {"history": "batch"}, {"dataset": "other"}):
            store_cell(model, 0.7, events=8, seeds=2, **axes)


@pytest.mark.parametrize("command", [["results"], ["compare", "a", "b"], ["errors", "a"]])
def test_each_command_takes_each_filter(stored, command):
    filters = "--datasets made --models a,b --splits event --history prior --deadlines 1h --metric weighted_f1"
    rows = json.loads(printed(*command, *filters.split(), "--format", "json"))
    axes = "dataset", "split", "history", "deadline"
    assert {tuple(row[axis] for axis in axes) for row in rows} == {("made", "event", "prior", "60min")}
    assert command[0] == "errors" or {row["metric"] for row in rows} == {"weighted_f1"}


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"datasets": ["made", "othr"]}, "dataset 'othr'.*made, other"),
        ({"splits": ["time"]}, "split 'time'.*event, mixed"),
        ({"deadlines": ["soon"]}, "a deadline is 'all'"),
        ({"datasets": ["other"], "splits": ["mixed"]}, "No result passes all"),
        ({"models": []}, "is empty"),
        ({"models": "ab"}, "as a list"),
        ({"metric": "f1"}, "positive class"),
        ({"per_seed": True, "per_event": True}, "not both"),
    ],
)
def test_a_careless_filter_is_an_error_and_not_a_shorter_table(stored, filters, message):
    with pytest.raises(rumorray.UserError, match=message):
        rumorray.results(**filters)


def test_a_metric_leaves_out_the_datasets_that_it_cannot_score_and_says_so(caplog):
    store_cell("a", 1.0, "claims", positive="yes")
    store_cell("a", 1.0, "rumors")
    cells = rumorray.results(metric="precision_at_10")
    assert cells[["dataset", "precision_at_10"]].to_numpy().tolist() == [["claims", 1]]
    assert "positive class: rumors" in caplog.text


def test_a_label_gets_only_the_settings_that_tell_its_rows_apart():
    for label, settings in [
        ("net", {"epochs": 3}),
        ("short", {"epochs": 3}),
        *(("two", {"epochs": 3, "size": n}) for n in (1, 2)),
    ]:
        store_cell(label, 0.5, model_name="net", overrides=json.dumps(settings))
    assert score_table(rumorray.results())["model"].tolist() == [
        "net (epochs=3)",
        "short",
        "two (size=1)",
        "two (size=2)",
    ]


def test_errors_are_the_misjudged_posts_with_the_text_that_was_scored(tmp_path):
    def posts(text):
        labels = {"train": "aaab", "test": "abab"}
        return corpus_of(
            *(
                {"id": f"{part}{n}", "split": part, "label": label, "text": f"{text} {n}"}
                for part in labels
                for n, label in enumerate(labels[part])
            )
        )

    store_dataset(posts("=old\x1b[2J\u202e"), "mine")
    run_here(write_job(tmp_path, datasets=["mine"], seeds=2))
    store_dataset(posts("new"), "mine")
    found = rumorray.list_errors("majority")[
        ["id", "label", "predicted", "probability", "wrong_seeds", "stale", "text"]
    ]
    assert found.to_numpy().tolist() == [
        [f"test{n}", "b", "a", 0.25, 2, True, f"=old\x1b[2J\u202e {n}"] for n in (1, 3)
    ]
    assert [line.split()[-3:] for line in printed("errors", "majority", "--top", "1").splitlines()[2:]] == [
        ["=old", "[2J", "1"]
    ]
    assert ",'=old" in printed("errors", "majority", "--format", "csv")


@pytest.mark.parametrize("metric", ["accuracy", "f1", "precision_at_100"])
def test_errors_are_those_that_the_metric_counts(home, metric):
    store_cell("a", 0.6, labels=("no", "yes", "maybe"), positive="yes", seeds=1)
    [row] = Store(home).read(["targets", "predicted"]).to_pylist()
    targets, predicted = map(np.array, row.values())
    expected = {
        "accuracy": (targets != predicted).sum(),
        "f1": ((targets == 1) != (predicted == 1)).sum(),
        "precision_at_100": 100 * (1 - rumorray.results(metric=metric)[metric].item()),
    }
    found = rumorray.list_errors("a", metric=metric)
    assert len(found) == pytest.approx(expected[metric])
    assert found["probability"].is_monotonic_increasing
    assert (found["label"] != found["predicted"]).all()


def test_a_post_of_several_draws_is_listed_once():
    for draw, events in enumerate([1, 2]):
        store_cell("a", 0.0, events=events, split_seed=draw, split_seeds="0,1")
    assert rumorray.list_errors("a").sort_values("id")["wrong_seeds"].tolist() == [6] * 5 + [3] * 5


def test_every_model_is_listed_with_its_settings():
    assert rumorray.list_models()["model"].tolist() == list(MODELS)
    for name in MODELS:
        assert isinstance(json.loads(printed("models", name, "--format", "json")), list)
    [epochs] = [line.split() for line in printed("models", "meantext").splitlines() if line.startswith("epochs")]
    assert " ".join(epochs) == "epochs integer > 0 30 twitter15: 16 5 to 40"


def test_a_users_model_has_its_settings_listed_too(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import rumorray\nfrom rumorray.models.chance import Majority\n"
        "class Own(rumorray.Settings):\n    depth: int = 2\n"
        "class Mine(Majority):\n    spec = rumorray.ModelSpec(Own(), search={'depth': [1, 4]})\n"
    )
    assert rumorray.model_settings(f"{tmp_path}/mine.py:Mine").to_numpy().tolist() == [
        ["depth", "integer", 2, {}, [1, 4]]
    ]


@pytest.mark.parametrize("splits", [["mixed", "event"], ["event"]])
def test_the_demos_table_is_explained_where_it_has_both_splits(tmp_path, splits):
    run_here(job := write_job(tmp_path, splits=splits))
    done = CliRunner().invoke(app, ["run", str(job)], catch_exceptions=False)
    assert ("rumorray report --out report" in done.stderr, "Next" in done.stdout) == (len(splits) == 2, False)
