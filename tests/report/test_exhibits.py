"""The values in the report's tables and figures."""

import json

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

import rumorray
from rumorray.store.results import Store
from tests.report.reading import latex, legend, shown, table, words
from tests.report.stores import store_cell

pytestmark = pytest.mark.usefixtures("drawn")


def predictions(home, model):
    return Store(home).read(["targets", "predicted"], model=[model]).to_pylist()


def test_the_main_table_has_each_class_and_one_row_for_a_tuned_model(out, home):
    store_cell("plain", 0.6, "one")
    for dataset, epochs in {"one": 3, "two": 9}.items():
        store_cell("net-tuned", 0.8, dataset, model_name="net", overrides=json.dumps({"epochs": epochs}))
    rumorray.write_report(out)
    header, tuned, plain = shown(out, "results")
    assert header[1:] == [
        f"{name} {score}" for name in ("one", "two") for score in ("accuracy", "macro-F1", "F1 no", "F1 yes")
    ]
    assert (tuned[0], all(tuned)) == ("net-tuned†", True)
    by_class = np.mean([f1_score(*row.values(), average=None) for row in predictions(home, "plain")], axis=0)
    assert plain[2:] == [f"{100 * score:.1f}" for score in (by_class.mean(), *by_class)] + [""] * 4


def test_every_model_has_a_confusion_matrix_that_names_it(out, home):
    store_cell("a", 0.9)
    store_cell("b", 0.4)
    rumorray.write_report(out)
    for model in "ab":
        expected = np.mean([confusion_matrix(*row.values()) for row in predictions(home, model)], axis=0)
        assert table(out, f"confusion-{model}")["posts"].tolist() == pytest.approx(expected.ravel())
        assert f"Confusion matrix of {model}" in latex(out, f"tables/confusion-{model}")


@pytest.mark.parametrize(
    ("lenient", "strict"),
    [({"split": "mixed"}, {}), ({"split": "mixed-cv"}, {"split": "event-loo"}), ({"history": "batch"}, {})],
)
def test_a_fall_is_negative(out, lenient, strict):
    store_cell("a", 1.0, **lenient)
    store_cell("a", 0.0, **strict)
    rumorray.write_report(out)
    name = "history" if "history" in lenient else "separation"
    assert table(out, name)["change"].tolist() == [-1]
    assert "& $-$100.0" in latex(out, f"tables/{name}")


def test_a_model_looks_the_same_in_all_figures_and_separated_events_come_first(out, drawn):
    for split, skills in {"mixed": (0.6, 0.9), "event": (0.9, 0.6)}.items():
        for model, skill in zip("ab", skills, strict=True):
            for deadline in ("60min", "all"):
                store_cell(model, skill, split=split, deadline=deadline)
    rumorray.write_report(out)
    early = [f"early by time made, {split} split, prior history" for split in ("event", "mixed")]
    assert [name for name in drawn if name.startswith("early")] == early

    def looks(name):
        return [(line.get_color(), line.get_marker()) for line in drawn[name][0].lines[:2]]

    a, b = looks("leaderboard made, event split, prior history")
    assert not set(a) & set(b)
    assert [looks(name) for name in (*early, "separation made, prior history")] == [[a, b], [b, a], [a, b]]
    [axes] = drawn[early[0]]
    assert legend(axes) == ["a†", "a†: 95% interval", "b†", "chance"]
    assert axes.get_ylim()[0] < axes.lines[-1].get_ydata()[0] == 50
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1 h", "all"]


def test_a_report_of_one_deadline_ranks_the_models_there(out):
    store_cell("a", 1.0)
    store_cell("a", 0.0, deadline="60min")
    assert "(only deadlines 1h)" in words(rumorray.write_report(out, deadlines=["1h"]))
    assert table(out, "leaderboard-made-event-split-prior-history-60min")["accuracy"].tolist() == [0]


def test_each_fit_is_drawn_by_epoch(out, drawn):
    def curves(*dev_scores):
        return json.dumps(
            [[{"epoch": n, "loss": 1 / n, "dev_score": score} for n, score in enumerate(dev_scores, 1)]] * 2
        )

    store_cell("by-accuracy", 0.9, curves=curves(None, 0.7))
    store_cell("by-loss", 0.8, curves=curves(-0.9, -0.6))
    store_cell("no-epochs", 0.5)
    rumorray.write_report(out)
    loss, score, dev_loss = drawn["training made, event split, prior history"]
    assert legend(loss) == ["by-accuracy†", "by-loss†"]
    assert [np.count_nonzero(fits.get_xdata() == 1) for fits in loss.lines[::2]] == [6, 6]  # three seeds of two folds
    assert [axes.lines[1].get_xydata().tolist() for axes in (loss, score, dev_loss)] == [
        [[1, 1], [2, 0.5]],
        [[2, 0.7]],
        [[1, 0.9], [2, 0.6]],
    ]


def test_a_sweep_has_its_table_and_figure_and_stays_out_of_the_ranking(out, drawn):
    store_cell("net", 0.5)
    for value, skill in {"10": 1.0, "2": 0.0}.items():
        store_cell(f"net@size={value}", skill, model_name="net", overrides=json.dumps({"size": int(value)}))
    rumorray.write_report(out, models=["net"])
    assert table(out, "leaderboard")["model"].tolist() == ["net"]
    assert table(out, "sensitivity")[["value", "score"]].to_numpy().tolist() == [[2, 0], [10, 1]]
    assert drawn["sensitivity net size made, event split, prior history"][0].lines[0].get_ydata().tolist() == [0, 100]


def test_leaving_each_event_out_shows_each_event(out):
    store_cell("a", 0.7, split="event-loo", events=3)
    rumorray.write_report(out)
    events = rumorray.results(per_event=True)
    for name, metric in {"events-made": "accuracy", "events-macro-f1": "macro_f1"}.items():
        header, sizes, scores = shown(out, name)
        assert (header[1:], sizes[1:]) == ([*events["event"], "pooled"], ["5", "5", "5", "15"])
        assert scores[1:] == [f"{100 * score:.1f}" for score in (*events[metric], rumorray.results()[metric].item())]


def test_pooled_draws_are_one_row_whose_classes_average_to_its_macro_f1(out):
    for draw, (events, skill) in enumerate([(10, 0.9), (40, 0.4)]):
        store_cell("a", skill, events=events, split_seed=draw, split_seeds="0,1")
    text = words(rumorray.write_report(out))
    assert "means over 2 draws of the split, which have 200 test posts from 40 events" in text
    [row] = table(out, "results-made-event-split-split-seeds-0-1").to_dict("records")
    assert (row["f1 no"] + row["f1 yes"]) / 2 == pytest.approx(row["macro_f1"])
