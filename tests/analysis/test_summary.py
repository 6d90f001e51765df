import pytest

import rumorray
from rumorray.report.scores import score_table
from tests.helpers import run_here, write_job


def test_a_cell_is_the_mean_and_sample_deviation_of_its_seeds(tmp_path):
    run_here(write_job(tmp_path, models=["random"], seeds=3))
    seeds, [cell] = rumorray.results(per_seed=True), rumorray.results().to_dict("records")
    assert seeds["seed"].tolist() == [0, 1, 2]
    assert cell["accuracy"] == pytest.approx(sum(seeds["accuracy"]) / 3)
    assert cell["accuracy_sd"] == pytest.approx((sum((seeds["accuracy"] - cell["accuracy"]) ** 2) / 2) ** 0.5)


def test_the_papers_figure_stands_only_beside_the_papers_experiment(tmp_path):
    reported = [
        {
            "source": "A paper",
            "split": "event",
            "scores": {"accuracy": {"roottext": {"demo": 41.5}, "random": {"demo": 25}}},
        }
    ]
    job = write_job(
        tmp_path, models=["random", {"name": "roottext", "epochs": 1}], history=["batch", "prior"], reported=reported
    )
    run_here(job)
    table = score_table(rumorray.results(job))
    assert table[["history", "model", "paper's accuracy"]].to_numpy().tolist() == [
        ["batch", "random", "25.0"],
        ["batch", "roottext (epochs=1)", ""],
        ["prior", "random", ""],
        ["prior", "roottext (epochs=1)", ""],
    ]


def test_a_job_shows_its_cells_whichever_job_computed_them(tmp_path):
    run_here(write_job(tmp_path, "wide", models=["majority", "random"], splits=["event", "mixed"]))
    cells = rumorray.results(write_job(tmp_path, "narrow", models=["random"]))
    assert cells[["model", "split"]].to_numpy().tolist() == [["random", "event"]]


def test_an_empty_store_gives_empty_frames():
    assert rumorray.results().empty
    assert rumorray.results("psa", per_seed=True).empty


def test_a_variant_gets_the_figure_published_under_its_own_label(tmp_path):
    scores = {"accuracy": {"short": {"demo": 30}, "roottext": {"demo": 40}}}
    reported = [{"source": "A paper", "split": "event", "history": "prior", "scores": scores}]
    job = write_job(tmp_path, models=[{"name": "roottext", "label": "short", "epochs": 1}], reported=reported)
    run_here(job)
    assert rumorray.results(job)["paper_accuracy"].tolist() == [0.3]
