"""A dataset's metric decides its tables, whatever it was when the results were computed."""

import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import rumorray
from rumorray.report.scores import score_table
from rumorray.store.results import Store
from tests.helpers import run_here, store_dataset, write_job

MEANTEXT = {"name": "meantext", "epochs": 3}


def test_after_a_reimport_every_row_has_the_new_metric(tmp_path, binary_demo):
    store_dataset(binary_demo, "binary", positive="rumor")
    keys = {"datasets": ["binary"], "seeds": 2, "decide": "likeliest"}
    run_here(write_job(tmp_path, models=["majority"], **keys))
    store_dataset(binary_demo, "binary", positive="rumor", metric="f1")
    assert len(run_here(write_job(tmp_path, models=["majority", "random"], **keys)).fits) == 2
    assert rumorray.results()["metric"].tolist() == ["f1", "f1"]
    [one], [other] = (
        rumorray.compare(*pair).to_dict("records") for pair in (("majority", "random"), ("random", "majority"))
    )
    assert (one["metric"], one["difference"], one["p_value"]) == ("f1", -other["difference"], other["p_value"])
    [board] = rumorray.write_report(tmp_path / "report").parent.glob("tables/leaderboard*.csv")
    assert board.read_text().index("random") < board.read_text().index("majority")


def test_a_threshold_for_another_metric_is_stale_and_chosen_again(tmp_path, binary_demo):
    store_dataset(binary_demo, "binary", positive="rumor")
    job = write_job(tmp_path, datasets=["binary"], models=[MEANTEXT])
    run_here(job)
    store_dataset(binary_demo, "binary", positive="rumor", metric="f1")
    assert rumorray.results()["stale"].tolist() == [True]
    assert (len(run_here(job).fits), rumorray.results()["stale"].tolist()) == (1, [False])


def test_results_from_before_there_was_a_positive_label_do_not_stop_the_report(tmp_path, binary_demo, caplog):
    store_dataset(binary_demo, "binary")
    run_here(write_job(tmp_path, datasets=["binary"]))
    store_dataset(binary_demo, "binary", positive="rumor", metric="average_precision")
    assert rumorray.results()["metric"].tolist() == ["accuracy"]
    run_here(write_job(tmp_path, datasets=["binary"], models=["random"]))
    assert rumorray.results()["average_precision"].notna().tolist() == [False, True]
    rumorray.write_report(tmp_path / "report")
    assert "Left out: 1 cells" in caplog.text


@pytest.mark.parametrize("metric", ["weighted_f1", "average_precision", "precision_at_10"])
def test_every_command_works_with_every_metric(tmp_path, home, binary_demo, metric):
    rumorray.import_dataset(binary_demo.posts.to_pandas(), "binary", positive="rumor", metric=metric)
    keys = {"datasets": ["binary"], "models": ["random", MEANTEXT], "seeds": 2, "splits": ["mixed", "event"]}
    run_here(write_job(tmp_path, deadlines=["60min", "all"], **keys))
    cells, title = rumorray.results(), rumorray.evaluation.metrics.find(metric).title
    assert cells[metric].between(0, 1).all()
    assert title in score_table(cells)
    compared = rumorray.compare("meantext", "random")
    assert compared["score_a"].tolist() == pytest.approx(cells.query("model == 'meantext'")[metric].tolist())
    assert ((compared["low"] < compared["difference"]) & (compared["difference"] < compared["high"])).all()
    scores = rumorray.train("binary", "meantext", out=tmp_path / "m", split="mixed", settings={"epochs": 3})
    seeds = rumorray.results(per_seed=True).query("model == 'meantext' and split == 'mixed' and deadline == 'all'")
    assert scores.set_index("metric")["score"][metric] == seeds[metric].iloc[0]
    if metric == "average_precision":
        [row] = Store(home).read(["targets", "probabilities"], result_key=seeds["result_key"][:1]).to_pylist()
        expected = average_precision_score(row["targets"], np.reshape(row["probabilities"], (-1, 2))[:, 1])
        assert seeds[metric].iloc[0] == pytest.approx(expected)
        assert "Average precision on binary" in rumorray.write_report(tmp_path / "report").read_text()


@pytest.mark.slow
def test_tune_goes_by_a_ranking_metric_where_dev_is_large_enough(tmp_path, binary_demo):
    for metric in ("average_precision", "precision_at_500"):
        store_dataset(binary_demo, metric, positive="rumor", metric=metric)
    model = {"name": "meantext", "epochs": 3, "search": {"learning_rate": [1e-9, 0.01]}}
    job = write_job(
        tmp_path, datasets=["average_precision", "precision_at_500"], models=[model], splits="mixed", seeds=1
    )
    trials = rumorray.tune(job, out=tmp_path / "tuned.yaml")
    [best] = trials[trials["best"]].to_dict("records")
    assert (best["metric"], json.loads(best["settings"])) == ("average_precision", {"learning_rate": 0.01})
    assert "cannot tell settings apart" in trials["error"].dropna().iloc[0]
