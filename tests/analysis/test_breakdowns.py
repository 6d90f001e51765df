import json
import math

import pytest

import rumorray
from rumorray.analysis.breakdowns import event_scores
from rumorray.analysis.comparison import compare_pairs, standings
from rumorray.analysis.outcomes import read_outcomes
from rumorray.store.results import Store
from tests.helpers import corpus_of, run_here, store_dataset, write_job
from tests.report.stores import store_cell


def outcomes(home):
    return read_outcomes(Store(home), rumorray.results(per_seed=True), rumorray.results())


@pytest.mark.parametrize("split_seed", [0, [0, 1]])
def test_leaving_each_event_out_gives_its_score_and_the_pooled_one(tmp_path, home, split_seed):
    labels = {"flood": "aaaaab", "fire": "aaab", "quake": "aab", "storm": "aa"}
    posts = [
        {"id": f"{event}{n}", "event": event, "label": each} for event in labels for n, each in enumerate(labels[event])
    ]
    store_dataset(corpus_of(*posts), "mine")
    run_here(write_job(tmp_path, datasets=["mine"], splits=["event-loo"], split_seed=split_seed))
    events = event_scores(outcomes(home))
    assert events[["event", "test_threads"]].to_numpy().tolist() == [[name, len(its)] for name, its in labels.items()]
    assert events["accuracy"].tolist() == pytest.approx([5 / 6, 3 / 4, 2 / 3, 1])
    assert (events["macro_f1"].iloc[-1], events["absent_labels"].iloc[-1]) == (0.5, "b")
    assert rumorray.results()["accuracy"].item() == pytest.approx(12 / 15)


def test_too_few_events_still_allow_a_test_over_seeds_and_posts(home):
    store_cell("a", 1.0, events=5)
    store_cell("b", 0.3, events=5)
    pair = tuple(outcomes(home))
    assert [compare_pairs([pair], by_event=flag)[0].verdict for flag in (True, False)] == ["too few events", "higher"]
    assert list(standings(pair, by_event=False).values()) == ["best", "behind"]


def test_each_fold_stores_its_loss_and_dev_score_by_epoch(tmp_path, home):
    model = {"name": "bigcn", "epochs": 2, "hidden_size": 4}
    run_here(write_job(tmp_path, models=[model, "majority"], splits=["mixed-cv"]))
    curves, without = Store(home).read(["model", "curves"]).sort_by("model")["curves"].to_pylist()
    assert without is None
    assert [[each["epoch"] for each in fold] for fold in json.loads(curves)] == [[1, 2]] * 5
    # After two short epochs it still guesses among four labels. BiGCN goes by minus the dev loss.
    for *_, last in json.loads(curves):
        assert (last["loss"], last["dev_score"]) == pytest.approx((math.log(4), -math.log(4)), abs=0.1)
