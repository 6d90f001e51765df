"""Ray Train, with two real workers."""

import ipaddress
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch

import rumorray
from rumorray import Context, Task, UserError
from rumorray.cluster import capacity, worker_group
from rumorray.cluster.distributed import fit_distributed
from rumorray.cluster.runtime import connected, ray  # imported only once rumorray has configured it
from rumorray.data.splits import split
from rumorray.models.registry import find_spec, model_class
from rumorray.store.results import Store
from tests.helpers import run_here, write_job

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.cpu_count() < 2, reason="two workers take two CPUs")]

TROUBLED = Path(__file__).with_name("troubled_networks.py")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        with connected() as shape:
            yield shape


@pytest.fixture(scope="module")
def fold(demo):
    return split(demo, "mixed")[0]


def new_model(name, fold, **settings):
    spec = find_spec(name)
    return model_class(spec.implementation)(spec.resolve("", settings, name), Task(fold.train.labels, history="batch"))


def test_two_workers_in_a_job_give_what_one_does_without_dropout(tmp_path, home):
    psa = {"name": "meantext-psa-sum", "epochs": 2, "dropout": 0, "vector_size": 8, "batch_size": 31}
    run_here(write_job(tmp_path, models=[psa], history=["batch"]))
    cells = rumorray.run(write_job(tmp_path, models=[psa | {"workers": 2}], history=["batch"]))
    assert json.loads(cells["overrides"].item())["workers"] == 2
    two, one = Store(home).read(["probabilities"])["probabilities"].to_pylist()
    np.testing.assert_allclose(two, one, atol=1e-5)


def test_a_killed_worker_resumes_from_the_checkpoint_to_the_same_weights(fold, home, monkeypatch):
    monkeypatch.setattr(worker_group, "CHECKPOINT_SECONDS", 0)
    unbroken, killed = (new_model(name, fold, epochs=5, dropout=0) for name in ("meantext", f"{TROUBLED}:Killed"))
    heard = []
    unbroken.fit(fold.train, fold.dev, Context())
    fit_distributed(killed, fold.train, fold.dev, Context(progress=heard.append), workers=2)
    torch.testing.assert_close(killed.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=1e-4)
    assert {epoch.number for epoch in heard} == {1, 2, 3, 4, 5}
    assert not any(Path(home.path, "checkpoints").iterdir())

    notes = [json.loads(line) for line in Path(home.path, "epochs").read_text().splitlines()]
    epochs = [note["epoch"] for note in notes if note["rank"] == 1]
    # The checkpoint after epoch 3 may not have been registered yet.
    assert epochs in ([1, 2, 3, 4, 4, 5], [1, 2, 3, 4, 3, 4, 5])
    assert len({note["random"] for note in notes}) == 2 * 5  # each worker's own, in each epoch
    addresses = {address.removeprefix("::ffff:") for note in notes for address in note["addresses"]}
    assert {ipaddress.ip_address(address).is_loopback for address in addresses} == {True}


def test_a_mistake_in_a_worker_is_reported_as_such_and_not_retried(fold, caplog, capfd):
    model = new_model("meantext", fold, learning_rate=1e30)
    with pytest.raises(UserError, match="loss became"):
        fit_distributed(model, fold.train, fold.dev, Context(), workers=2)
    assert "Resuming" not in caplog.text
    assert "Traceback" not in capfd.readouterr().err


def test_a_worker_that_runs_out_of_memory_says_so(fold, caplog):
    with pytest.raises(RuntimeError, match="can't allocate memory"):
        fit_distributed(new_model("meantext", fold, hidden_size=10**12), fold.train, fold.dev, Context(), workers=2)
    assert "Resuming" not in caplog.text


@pytest.mark.parametrize(
    ("name", "workers", "message"),
    [("meantext", 10_000, "10000 workers of 1 CPU each cannot run here"), ("majority", 2, "only a NetworkModel")],
)
def test_what_cannot_run_fails_at_once(fold, tmp_path, name, workers, message):
    with pytest.raises(UserError, match=message):
        fit_distributed(new_model(name, fold), fold.train, fold.dev, Context(), workers=workers)
    with pytest.raises(UserError, match=message):
        rumorray.run(write_job(tmp_path, models=["random", {"name": name, "workers": workers}]))
    assert rumorray.results().empty


def test_a_busy_cluster_is_given_a_stated_time(fold, monkeypatch):
    monkeypatch.setenv("RUMORRAY_WAIT_SECONDS", "1")
    taken = ray.util.placement_group([capacity.size().resources])
    ray.get(taken.ready())
    try:
        with pytest.raises(UserError, match="did not start within 1 s"):
            fit_distributed(new_model("meantext", fold), fold.train, fold.dev, Context(), workers=2)
    finally:
        ray.util.remove_placement_group(taken)
