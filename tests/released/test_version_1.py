"""All that release 0.1.0 stored still opens. `make.py` says what is in the archive."""

import ast
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import rumorray
from rumorray.data.cache import Cache
from rumorray.data.schema import STRING
from rumorray.experiment.job import load_job
from rumorray.experiment.studies import studies_of
from rumorray.models.encoder.frozen import FrozenEncoder
from rumorray.storage import home
from rumorray.training import loop
from tests.helpers import run_here
from tests.released.make import SAVED


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    zipfile.ZipFile(Path(__file__).with_name("v1.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path / "home"))
    yield
    assert not list(tmp_path.rglob("*.damaged"))


def scores(rows):
    return rows.set_index(["dataset", "test_dataset", "split", "history", "deadline", "model", "seed"])["accuracy"]


def drop_revised_model():
    job = Path("unchanged.yaml")
    job.write_text(job.read_text().replace("{name: rumor-best, preset: fast}, ", ""))


def test_every_result_opens_and_only_those_whose_numbers_would_change_are_stale():
    rows = rumorray.results(per_seed=True)
    pd.testing.assert_series_equal(scores(rows).sort_index(), scores(pd.read_csv("results.csv")).sort_index())
    would_change = (rows["dataset"] == "claims") | (rows["model"] == "rumor-best")
    assert rows["stale"].tolist() == would_change.tolist()
    assert len(rumorray.compare("Words", "meantext")) == 4


def test_the_report_opens_them():
    assert "Nightly runs" in rumorray.write_report("report", models=["meantext"]).read_text()


def test_unchanged_results_are_not_computed_again_nor_counted_twice():
    before = scores(rumorray.results(per_seed=True, all_versions=True))
    drop_revised_model()
    Path("few.yaml").write_text("{datasets: [demo], models: [majority], seeds: 1}")
    for job in ("few.yaml", "unchanged.yaml", "unchanged.yaml"):
        assert run_here(job).fits == []
        pd.testing.assert_series_equal(scores(rumorray.results(per_seed=True, all_versions=True)), before)
    assert not rumorray.results("unchanged.yaml")["stale"].any()


def test_they_are_what_the_code_gives_today():
    Path("home/results").rename("old-results")
    drop_revised_model()
    run_here("unchanged.yaml")
    now, then = scores(rumorray.results(per_seed=True)), scores(pd.read_csv("results.csv"))
    assert np.abs(now - then[now.index]).max() < 0.02  # a near tie may fall otherwise on another processor


def test_results_whose_numbers_change_are_computed_again():
    assert [score.cell.deadline for fit in run_here("counts.yaml").fits for score in fit.scores] == ["1min", "all"]
    Path("paper.yaml").write_text(Path("binary.yaml").read_text().replace("{", "{decide: likeliest, ", 1))
    assert [fit.setup.model_name for fit in run_here("paper.yaml").fits] == ["claim-best"]
    assert len(run_here("binary.yaml").fits) == 2
    assert {fit.setup.model_name for fit in run_here("unchanged.yaml").fits} == {"rumor-best"}
    assert not rumorray.results()["stale"].any()


def test_an_edited_model_does_not_get_the_old_results():
    Path("words.py").write_text(Path("words.py").read_text().replace("epochs=5", "epochs=1"))
    drop_revised_model()
    assert {fit.scores[0].cell.model for fit in run_here("unchanged.yaml").fits} == {"Words"}


def test_the_baseline_still_compares(nights):
    [cell] = nights("night.yaml").cells.to_dict("records")
    assert (cell["seeds"], cell["worse"], cell["unchecked"], "code" in cell["changed"]) == (2, False, "", False)
    Path("night.yaml").write_text(Path("night.yaml").read_text().replace("epochs: 10", "epochs: 1"))
    assert nights("night.yaml").cells["worse"].all()


def test_trials_audits_caches_and_exports_serve_as_they_are(monkeypatch):
    [study] = studies_of(load_job("search.yaml"), home())
    assert (len(study.store.read()), study.remaining(study.store.read())) == (2, 0)
    monkeypatch.setattr("rumorray.analysis.audit.examination.examine", None)
    assert rumorray.audit("demo", split="mixed").statistics.threads == len(rumorray.load_corpus("demo"))
    cache = Cache(home() / "cache" / "invented", pa.schema({"text": STRING}))
    assert cache.lookup(pa.array(["1"], STRING))["text"].to_pylist() == ["kept"]
    assert rumorray.import_dataset("export.csv", "again").info.digest == rumorray.fetch_dataset("claims").digest
    monkeypatch.setattr(FrozenEncoder, "_computed", None)
    run_here("binary.yaml")
    assert not rumorray.results("binary.yaml")["failed"].any()


@pytest.mark.parametrize("model", [name.rpartition(":")[2] for name in SAVED])
def test_a_saved_model_predicts_the_same(model):
    found, expected = rumorray.load(f"models/{model}", trust_code=True).predict("feed.csv"), f"predictions/{model}.csv"
    expected = pd.read_csv(expected, dtype={"label": str})
    np.testing.assert_allclose(found.filter(like="p_"), expected.filter(like="p_"), atol=1e-4)
    assert found["label"].tolist() == expected["label"].tolist()


@pytest.mark.parametrize("model", ["bert", "claim-best"])
def test_a_saved_encoder_takes_the_precision_that_auto_chooses(model, monkeypatch):
    monkeypatch.setenv("RUMORRAY_PRECISION", "bfloat16")
    found, expected = rumorray.load(f"models/{model}").predict("feed.csv"), pd.read_csv(f"predictions/{model}.csv")
    assert 1e-5 < np.abs(found.filter(like="p_") - expected.filter(like="p_")).to_numpy().max() < 0.05


def test_a_checkpoint_resumes():
    class Checkpoints:
        def restore(self, read):
            read(Path("checkpoint"))

        def is_due(self):
            return False

    network = torch.nn.Linear(2, 1)
    objective = loop.Objective(lambda rng: [np.arange(1)], lambda rows: network(torch.ones(2)).square().sum(), float)
    loop.train(network, objective, rumorray.Recipe(3, 1, 0.1), rumorray.Context(checkpoints=Checkpoints()))
    expected = ast.literal_eval(Path("checkpoint/finished.txt").read_text())
    np.testing.assert_allclose(network.weight.detach(), expected, atol=1e-6)
