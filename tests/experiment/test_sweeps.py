"""`sweep:` on a model."""

import pytest

import rumorray
from rumorray.analysis.breakdowns import sweeps
from rumorray.analysis.outcomes import read_outcomes
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.overrides import Overrides
from rumorray.store.results import Store
from tests.helpers import run_here, write_job

SWEPT = {"name": "meantext", "label": "mine", "epochs": 1, "sweep": {"hidden_size": [16, 8, 8], "dropout": [0.1, 0]}}


def test_each_value_is_a_variant_with_the_other_settings_as_they_are(tmp_path, home):
    job = write_job(tmp_path, models=[SWEPT, "majority"])
    assert len(run_here(job).fits) == 5
    cells = rumorray.results(job)
    assert cells.set_index("model")["overrides"]["mine@hidden_size=8"] == '{"epochs": 1, "hidden_size": 8}'
    found = sweeps(read_outcomes(Store(home), rumorray.results(job, per_seed=True), cells))
    assert [(each.model, each.setting, each.numbers) for each in found] == [
        ("mine", "dropout", [0, 0.1]),
        ("mine", "hidden_size", [8, 16]),
    ]
    assert len(rumorray.compare("mine@dropout=0", "mine@dropout=0.1")) == 1


def test_options_reach_all_variants_by_their_label_and_cannot_change_what_is_swept(tmp_path):
    job = load_job(write_job(tmp_path, models=[SWEPT, "majority"]))
    [grid] = Overrides(models=["mine"], settings={"mine.epochs": 2}).applied_to(job).grids
    assert [entry.settings["epochs"] for entry in grid.models] == [2] * 4
    with pytest.raises(rumorray.UserError, match="`dropout` cannot be set"):
        Overrides(settings={"dropout": 0.3}).applied_to(job)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"dropuot": [0]}, "Did you mean 'dropout'"),
        ({"dropout": [0, 2]}, "dropout = 2"),
        ({"dropout": []}, "at least 1"),
        ({"epochs": [1, 2]}, "both sets `epochs` and sweeps it"),
        ({"workers": [0]}, "workers"),
        ([1, 2], "sweep"),
    ],
)
def test_a_mistaken_sweep_says_why(tmp_path, home, sweep, message):
    with pytest.raises(rumorray.UserError, match=message):
        requests_of(load_job(write_job(tmp_path, models=[SWEPT | {"sweep": sweep}])), home)
