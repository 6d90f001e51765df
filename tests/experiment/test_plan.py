from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray.data.schema import with_columns
from rumorray.experiment import grid
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.packs import Shape, pack
from rumorray.experiment.plan import plan
from rumorray.store.results import Store
from tests.helpers import run_here, store_dataset, write_job

MEANTEXT = {"name": "meantext", "epochs": 1}


def planned(home, job_file, **options):
    return plan(requests_of(load_job(job_file), home), Store(home), **options)


def test_a_rerun_computes_only_what_is_missing(tmp_path, home):
    run_here(write_job(tmp_path, seeds=2))
    assert [fit.seed for fit in run_here(write_job(tmp_path, seeds=3)).fits] == [2]
    assert run_here(write_job(tmp_path, seeds=3)).fits == []
    assert len(planned(home, write_job(tmp_path, seeds=3), fresh=True).fits) == 3


@pytest.mark.parametrize(
    "change", [{"models": [MEANTEXT | {"dropout": 0.1}]}, {"split_seed": 1}, {"splits": ["mixed"]}]
)
def test_changed_settings_return_no_old_result(tmp_path, home, change):
    run_here(write_job(tmp_path, models=[MEANTEXT]))
    assert len(planned(home, write_job(tmp_path, **{"models": [MEANTEXT]} | change)).fits) == 1


def test_changed_data_returns_no_old_result_and_marks_it_stale(tmp_path, demo):
    job = write_job(tmp_path, datasets=["mine"])
    store_dataset(demo, "mine")
    run_here(job)
    store_dataset(demo.take(np.arange(300)), "mine")
    assert rumorray.results()["stale"].tolist() == [True]
    assert len(run_here(job).fits) == 1
    assert rumorray.results()["stale"].tolist() == [False]
    assert sorted(rumorray.results(all_versions=True)["stale"]) == [False, True]


def test_changed_code_returns_no_old_result_and_the_worker_checks_it(tmp_path, monkeypatch):
    run_here(write_job(tmp_path))
    monkeypatch.setattr(grid, "fingerprint_of", lambda name, implementation: "edited")
    assert len(run_here(write_job(tmp_path)).fits) == 1
    assert "not the code" in rumorray.results(all_versions=True)["error"].dropna().item()


def test_changed_vectors_return_no_old_result(tmp_path):
    vectors = tmp_path / "vectors.txt"
    job = write_job(
        tmp_path, models=[{"name": "roottext-psa-sum", "epochs": 1, "vectors": str(vectors), "vector_size": 2}]
    )
    for text, fits in [("moon 1 2", 1), ("moon 1 2", 0), ("moon 1 3", 1)]:
        vectors.write_text(text)
        assert len(run_here(job).fits) == fits


def test_a_model_is_trained_once_for_all_deadlines_and_the_histories_it_ignores(tmp_path):
    left = run_here(write_job(tmp_path, models=[MEANTEXT], history=["prior", "batch"], deadlines=["0%", "all"]))
    cells = rumorray.results()
    assert (len(left.fits), len(cells), cells["macro_f1"].nunique()) == (1, 4, 2)


def test_jobs_share_results_across_labels_and_ignored_axes(tmp_path):
    run_here(write_job(tmp_path, "first", models=[MEANTEXT]))
    second = write_job(tmp_path, "second", models=[MEANTEXT | {"label": "again"}], history=["batch"])
    assert run_here(second).fits == []
    [cell] = rumorray.results(second).to_dict("records")
    assert (cell["model"], cell["history"]) == ("again", "batch")
    assert rumorray.results()["accuracy"].tolist() == [cell["accuracy"]] * 2


def test_a_seed_gives_the_same_result_whatever_else_is_in_the_job(tmp_path, monkeypatch):
    psa, found = {"name": "meantext-psa-sum", "epochs": 1, "vector_size": 8}, []
    for name, others in [
        ("alone", {"models": [psa]}),
        ("crowded", {"models": [MEANTEXT, psa], "seeds": 3, "deadlines": ["10%", "all"]}),
    ]:
        monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path / name))
        run_here(write_job(tmp_path, name, **others))
        store = Store(rumorray.storage.home())
        found.append(store.read(["probabilities"], model=[psa["name"]], seed=[0], deadline=["all"]).to_pylist())
    assert len(found[0]) == 1
    assert found[0] == found[1]


def test_a_cell_that_the_dataset_cannot_serve_is_not_applicable(tmp_path, demo):
    store_dataset(replace(demo, posts=with_columns(demo.posts, time=[None] * len(demo.posts))), "undated")
    job = write_job(tmp_path, datasets=["undated"], models=["roottext", "meantext"], deadlines=["10%"])
    notes = rumorray.run(job, dry_run=True).set_index("model")["note"].dropna()
    assert notes.to_dict() == {"meantext": "not applicable: undated has no reply times to set a deadline by"}
    with pytest.raises(rumorray.UserError, match="No cell of the job applies: undated has no times"):
        rumorray.run(job, settings={"splits": "time"})


@given(st.lists(st.floats(0.01, 60), min_size=1, max_size=60), st.integers(1, 8))
def test_packs_hold_each_fit_once_and_occupy_every_worker(tmp_path, home, seconds, workers):
    fits = planned(home, write_job(tmp_path, seeds=len(seconds))).fits
    packs = pack([replace(fit, seconds=each) for fit, each in zip(fits, seconds, strict=True)], Shape(workers))
    assert sorted(fit.seed for each in packs for fit in each.fits) == list(range(len(seconds)))
    assert len(packs) >= min(workers, len(seconds))
    assert all(each.fits and each.seconds <= 30 + max(seconds) for each in packs)


@pytest.mark.parametrize(("device", "gpus", "taken"), [("gpu", 1, {0.125, 0}), ("auto", 1, {0}), ("cpu", 1, {0})])
def test_small_networks_share_a_gpu_only_if_told_to(tmp_path, home, device, gpus, taken):
    fits = planned(home, write_job(tmp_path, models=["majority", "meantext"], device=device)).fits
    assert {each.shape.gpus for each in pack(fits, Shape(4, gpus))} == taken
