"""A user's own model: found from any folder, and never mistaken for an older or another one."""

import os
import pickle
import shutil
import subprocess
import sys

import pytest

import rumorray
from rumorray import UserError
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.overrides import Overrides
from rumorray.experiment.packs import Shape, pack
from rumorray.experiment.plan import plan
from rumorray.models.registry import find_spec, model_class
from rumorray.store.results import Store
from tests.helpers import run_here, write_job

MODEL = """
import numpy as np
from rumorray import Model

class Mine(Model):
    def fit(self, train, dev, context):
        {imports}
        self.answer = ANSWER

    def predict_proba(self, unlabelled):
        return np.eye(4)[[self.answer] * len(unlabelled)]

    save = load = None
"""

# The model's name, its file, its helper's file, and how it imports that.
LAYOUTS = [
    ("mine.py:Mine", "mine.py", "chosen.py", "from chosen import ANSWER"),
    ("a b/random.py:Mine", "a b/random.py", "a b/chosen.py", "from chosen import ANSWER"),
    ("mine:Mine", "mine.py", "parts/chosen.py", "from parts.chosen import ANSWER"),
    ("pack.models:Mine", "pack/models.py", "pack/__init__.py", "from . import ANSWER"),
    ("pack/models.py:Mine", "pack/models.py", "pack/__init__.py", "from . import ANSWER"),
    ("pack.sub.models:Mine", "pack/sub/models.py", "pack/chosen.py", "from ..chosen import ANSWER"),
]


def write_model(folder, answer=0, layout=LAYOUTS[0]):
    name, model, helper, imports = layout
    for file, text in {model: MODEL.format(imports=imports), helper: f"ANSWER = {answer}"}.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
    return write_job(folder, models=[name])


def answers(home):
    """What each stored fit predicted, oldest first."""
    return [row.index(1) for row in Store(home).read(["probabilities"])["probabilities"].to_pylist()][::-1]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout[0])
def test_an_edit_between_two_calls_retires_the_results_and_is_what_runs(tmp_path, home, layout):
    job = write_model(tmp_path, 1, layout)
    run_here(job)
    assert (run_here(job).fits, rumorray.results(job)["stale"].tolist()) == ([], [False])
    write_model(tmp_path, 2, layout)
    assert rumorray.results(job)["stale"].tolist() == [True]
    run_here(job)
    assert (answers(home), rumorray.results(job)["stale"].tolist()) == ([1, 2], [False])


def test_two_files_of_one_name_stay_apart(tmp_path, home):
    for answer, user in enumerate(["ann", "bob"]):
        write_model(tmp_path / user, answer)
    run_here(write_job(tmp_path, models=[{"name": f"{user}/mine.py:Mine", "label": user} for user in ("ann", "bob")]))
    assert sorted(answers(home)) == [0, 1]
    for user in ("ann", "bob"):
        run_here(tmp_path / user / "job.yaml")
    assert rumorray.results().query("model.str.startswith('Mine#')")["stale"].tolist() == [False, False]


@pytest.mark.parametrize("layout", LAYOUTS[::3], ids=lambda layout: layout[0])
def test_a_worker_needs_none_of_the_files(tmp_path, home, layout):
    job = write_model(tmp_path / "driver", 3, layout)
    [work] = pack(plan(requests_of(load_job(job), home), Store(home)).fits, Shape(1))
    shutil.rmtree(tmp_path / "driver")
    script = (
        "import pickle, sys, rumorray.experiment.worker as w; w.run_pack(*pickle.load(sys.stdin.buffer), '', '', int)"
    )
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps((work, Store(home))), check=True)
    assert answers(home) == [3]


@pytest.mark.parametrize("text", [None, "def broken(", "raise SystemExit"])
def test_results_are_stale_without_running_a_model_that_is_gone_or_broken(tmp_path, text):
    run_here(write_model(tmp_path))
    (tmp_path / "mine.py").write_text(text) if text else (tmp_path / "mine.py").unlink()
    assert rumorray.results()["stale"].tolist() == [True]


@pytest.mark.parametrize("layout", LAYOUTS[::3], ids=lambda layout: layout[0])
def test_a_name_on_the_command_line_is_relative_to_the_current_folder(tmp_path, monkeypatch, layout):
    job = load_job(write_model(tmp_path, 0, layout))
    monkeypatch.chdir(tmp_path)
    assert Overrides(models=[layout[0]], add_models=[layout[0]]).applied_to(job).grids[0].models == job.grids[0].models
    implementation = find_spec(layout[0]).implementation
    monkeypatch.chdir(os.sep)
    assert model_class(implementation).__name__ == "Mine"


def test_an_installed_package_is_recorded_by_its_plain_name(tmp_path, home, monkeypatch):
    write_model(tmp_path / "site", 2, LAYOUTS[3])
    monkeypatch.syspath_prepend(tmp_path / "site")
    run_here(write_job(tmp_path, models=["pack.models:Mine"]))
    assert (answers(home), rumorray.results(per_seed=True)["source"].item()) == ([2], "pack.models:Mine")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("other.py:Mine", "", "there is no file .*other.py"),
        ("mine.py", "", "mine.py:MyModel"),
        ("mine.py:Other", "class Mine: ...", "Choose from: Mine"),
        ("mine.py:Mine", "\nclass Mine(:", r"mine.py, line 2"),
        ("mine.py:Mine", "\nimport absent", r"mine.py, line 2: ModuleNotFoundError"),
        ("mine.py:Mine", "import rumorray\nclass Mine(rumorray.Model): ...", "has yet to define fit, load"),
        ("__main__:Mine", "", "Put it in a file"),
    ],
)
def test_a_model_that_cannot_be_loaded_says_why(tmp_path, monkeypatch, name, text, message):
    (tmp_path / "mine.py").write_text(text)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        find_spec(name)
