from pathlib import Path

import numpy as np
import pytest

import rumorray
from rumorray.models.encoder.precision import resolved
from tests.helpers import run_here, write_job
from tests.tiny_encoders import QUICK, tiny_encoder


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="Linux lists the processor's instructions")
def test_auto_takes_bfloat16_only_where_the_processor_has_it(monkeypatch):
    monkeypatch.delenv("RUMORRAY_PRECISION")
    assert (resolved("auto", "cpu") == "bfloat16") == ("avx512_bf16" in Path("/proc/cpuinfo").read_text())


def test_the_variable_decides_auto_and_nothing_else(monkeypatch):
    monkeypatch.setenv("RUMORRAY_PRECISION", "bfloat16")
    assert (resolved("auto", "cpu"), resolved("float32", "cpu")) == ("bfloat16", "float32")
    monkeypatch.setenv("RUMORRAY_PRECISION", "bf16")
    with pytest.raises(rumorray.UserError, match="RUMORRAY_PRECISION 'bf16'"):
        resolved("auto", "cpu")


def test_each_precision_has_its_own_vectors_and_is_recorded(tmp_path, home, monkeypatch):
    model = {"name": "claim-best", "encoder": tiny_encoder("bert")}
    run_here(write_job(tmp_path, models=[model], splits="mixed"))
    monkeypatch.setenv("RUMORRAY_PRECISION", "bfloat16")
    run_here(write_job(tmp_path, models=[model], splits="mixed", seeds=2))
    rows = rumorray.results(per_seed=True)
    assert rows["precision"].tolist() == ["float32", "bfloat16"]
    assert len(list(Path(home.path, "cache/embeddings").iterdir())) == 2
    assert np.ptp(rows["accuracy"]) < 0.05


@pytest.mark.parametrize(("model", "settings"), [("bert", QUICK | {"epochs": 3}), ("claim-best", {})])
def test_a_model_saved_in_one_precision_loads_in_the_other(tmp_path, demo, monkeypatch, model, settings):
    monkeypatch.setenv("RUMORRAY_PRECISION", "bfloat16")
    rumorray.train(
        "demo", model, out=tmp_path / "m", split="mixed", settings=settings | {"encoder": tiny_encoder("bert")}
    )
    found = []
    for precision in ("bfloat16", "float32"):
        monkeypatch.setenv("RUMORRAY_PRECISION", precision)
        found.append(rumorray.load(tmp_path / "m").predict(demo.posts.to_pandas()).filter(like="p_").to_numpy())
    assert 0 < np.abs(found[0] - found[1]).max() < 0.05
