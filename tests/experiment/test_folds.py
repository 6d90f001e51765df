import pytest

from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.overrides import Overrides
from rumorray.experiment.plan import plan
from rumorray.store.results import Store
from tests.helpers import run_here, store_dataset, write_job

MORE = {"datasets": ["more"], "engine": "none"}


@pytest.fixture(autouse=True)
def datasets(demo):
    store_dataset(demo.where(demo.events < 20), "mine")
    store_dataset(demo.where(demo.events >= 20), "more")


def test_augment_adds_training_threads_only_and_keeps_its_results_apart(tmp_path, home, demo):
    models = ["majority", {"name": "majority", "label": "plain", "augment": None}]
    job = write_job(tmp_path, datasets=["mine"], models=models, augment=MORE)
    assert len(run_here(job).fits) == 2
    rows = Store(home).read(["model", "overrides", "train_threads", "ids"]).sort_by("model")
    augmented, plain = rows.to_pylist()
    assert (augmented["overrides"], plain["overrides"]) == ('{"augment": "more engine:none"}', "{}")
    assert augmented["train_threads"] - plain["train_threads"] == (demo.events >= 20).sum()
    assert augmented["ids"] == plain["ids"]

    store_dataset(demo.where(demo.events >= 21), "more")
    assert [fit.scores[0].cell.model for fit in run_here(job).fits] == ["majority"]


def test_a_null_augment_outlives_the_command_lines_overrides(tmp_path):
    job = load_job(write_job(tmp_path, models=["random", {"name": "majority", "augment": None}], augment=MORE))
    [grid] = Overrides(seeds=2).applied_to(job).grids
    assert [bool(grid.augment_of(entry)) for entry in grid.models] == [True, False]


def test_no_plain_result_answers_for_rows_that_cannot_be_had(tmp_path, home):
    run_here(write_job(tmp_path, datasets=["mine"]))
    job = write_job(tmp_path, datasets=["mine"], models=[{"name": "majority", "augment": {"datasets": ["absent"]}}])
    left = plan(requests_of(load_job(job), home), Store(home))
    assert (left.shared, left.fits, len(left.unavailable)) == ([], [], 1)
