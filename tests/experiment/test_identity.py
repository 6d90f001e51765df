"""A result is known by what decides it, and by nothing else."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import rumorray
from rumorray.data.schema import with_columns
from rumorray.models import chance
from tests.helpers import run_here, store_dataset, write_job
from tests.models.test_own_code import write_model

_COUNT = """
import sys, rumorray
print(rumorray.results()["stale"].sum(), (rumorray.run(sys.argv[1], dry_run=True)["stored"] == 0).sum())
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "outdated"),
    [
        ("data/splits.py", "Cannot split", "Unable to split", 0),
        ("models/chance.py", "counts", "tally", 0),
        ("experiment/folds.py", "data.split, data.split_seed, needs_dev", "data.split, 7, needs_dev", 2),
        ("models/psa/spec.py", "citation=_CITATION,", "citation=_CITATION, revision=99,", 1),
        ("evaluation/__init__.py", "REVISION = ", "REVISION = 9", 2),
    ],
    ids=["a message", "a variable's name", "a hard-coded split seed", "a model's revision", "the evaluation's"],
)
def test_only_an_edit_that_may_change_numbers_retires_results(tmp_path, file, old, new, outdated):
    job = write_job(tmp_path, models=["majority", {"name": "meantext", "epochs": 1}])
    run_here(job)
    package = shutil.copytree(Path(rumorray.__file__).parent, tmp_path / "rumorray")
    assert old in (package / file).read_text()
    (package / file).write_text((package / file).read_text().replace(old, new))
    counts = subprocess.check_output([sys.executable, "-c", _COUNT, job], cwd=tmp_path, text=True)
    assert counts.split() == [str(outdated)] * 2


def test_splits_that_give_the_same_folds_share_a_fit(tmp_path):
    run_here(write_job(tmp_path, splits=["time"]))
    assert run_here(write_job(tmp_path, splits=["time"], split_seed=5)).fits == []


def test_a_file_of_vectors_is_known_by_its_content(tmp_path):
    for name, fits in (("here.txt", 1), ("there.txt", 0)):
        (tmp_path / name).write_text("moon 1 2")
        model = {"name": "roottext-psa-sum", "epochs": 1, "vectors": str(tmp_path / name), "vector_size": 2}
        assert len(run_here(write_job(tmp_path, models=[model])).fits) == fits


def test_a_copy_of_a_users_model_shares_its_results_from_any_folder_and_name(tmp_path):
    run_here(write_model(tmp_path / "first", 1))
    shutil.move(tmp_path / "first", tmp_path / "second")
    (tmp_path / "second/mine.py").rename(tmp_path / "second/renamed.py")
    job = write_job(tmp_path / "second", models=["renamed.py:Mine"])
    assert run_here(job).fits == []
    assert rumorray.results(job)[["model", "stale"]].to_numpy().tolist() == [["Mine", False]]


def test_a_model_follows_the_revision_of_the_built_in_one_that_it_extends(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from rumorray.models.chance import Majority\nclass Mine(Majority): ...")
    run_here(write_job(tmp_path, models=["mine.py:Mine"]))
    monkeypatch.setattr(chance.Majority, "spec", replace(chance.Majority.spec, revision=2))
    assert rumorray.results()["stale"].tolist() == [True]


def test_copied_files_merge_two_stores_and_models_of_one_name_stay_apart(tmp_path, monkeypatch):
    for user, answer, seeds in (("theirs", 0, 3), ("mine", 1, 2)):
        monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path / f"{user}-home"))
        write_model(tmp_path / user, answer)
        run_here(write_job(tmp_path / user, models=["mine.py:Mine", "majority"], seeds=seeds))
    shutil.rmtree(tmp_path / "theirs")
    shutil.copytree(tmp_path / "theirs-home/results", tmp_path / "mine-home/results", dirs_exist_ok=True)
    cells = rumorray.results().set_index("model")
    mine, theirs = cells.drop("majority").sort_values("seeds").index
    assert (cells["seeds"]["majority"], mine[:5], theirs[:5]) == (3, "Mine#", "Mine#")
    [row] = rumorray.compare(mine, theirs).to_dict("records")
    assert row["difference"] == pytest.approx(cells["accuracy"][mine] - cells["accuracy"][theirs])
    assert set(rumorray.compare("Mine", "majority")["model_a"]) == {mine, theirs}
    assert rumorray.results(tmp_path / "mine/job.yaml")["model"].tolist() == ["majority", "Mine"]


def test_a_model_that_moved_and_met_new_data_has_one_row(tmp_path, demo):
    for folder, threads in (("before", demo), ("after", demo.where(demo.events < 40))):
        store_dataset(threads, "mine")
        write_model(tmp_path / folder)
        run_here(write_job(tmp_path / folder, datasets=["mine"], models=["mine.py:Mine"]))
    assert rumorray.results()[["model", "stale"]].to_numpy().tolist() == [["Mine", False]]


@pytest.mark.parametrize("text", [None, "raise SystemExit"])
def test_a_job_shows_its_results_without_running_its_model(tmp_path, text):
    run_here(job := write_model(tmp_path))
    (tmp_path / "mine.py").write_text(text) if text else (tmp_path / "mine.py").unlink()
    assert rumorray.results(job)["stale"].tolist() == [True]


def test_two_built_in_models_under_one_label_are_told_apart(tmp_path):
    for name in ("majority", "random"):
        run_here(write_job(tmp_path, models=[{"name": name, "label": "floor"}]))
    assert rumorray.results()["model"].tolist() == ["floor#majority", "floor#random"]


@pytest.mark.parametrize("has_dataset", [True, False])
def test_a_job_selects_its_own_cells_and_no_others(tmp_path, home, demo, has_dataset):
    store_dataset(replace(demo, posts=with_columns(demo.posts, event=[None] * len(demo.posts))), "eventless")
    models = [{"name": "roottext", "epochs": 1}, "majority"]
    run_here(write_job(tmp_path, datasets=["eventless"], models=[models[0] | {"epochs": 2}, "random"]))
    run_here(write_job(tmp_path, datasets=["eventless"], models=models, splits=["mixed", "time"]))
    if not has_dataset:
        shutil.rmtree(Path(home.path, "datasets"))
    cells = rumorray.results(write_job(tmp_path, datasets=["eventless"], models=models))
    assert cells[["model", "overrides", "split"]].to_numpy().tolist() == [
        ["majority", "{}", "mixed"],
        ["roottext", '{"epochs": 1}', "mixed"],
    ]
