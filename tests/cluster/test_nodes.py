"""A real cluster of two nodes, with token authentication."""

import json
import os
import re
import secrets
import shutil
from pathlib import Path

import pytest

import rumorray
from tests.cluster.disturbed import DisturbedRun, stored
from tests.cluster.servers import cluster, network_is_closed
from tests.cluster.stalling import SEEDS
from tests.helpers import command, run_here, write_job

pytestmark = [pytest.mark.nodes, pytest.mark.skipif(not network_is_closed(), reason="needs a closed network")]

ROOT = Path(__file__).parents[2]


@pytest.fixture
def nodes(s3, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with cluster() as started:
        started.add_node()
        yield started


def test_a_submitted_job_on_s3_gets_the_scores_of_a_local_run(nodes, tmp_path, monkeypatch):
    nodes.add_node()
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "__pycache__"))
    job = write_job(checkout / "jobs", models=[{"name": "meantext-psa-sum", "epochs": 2}, "random"], seeds=4)
    submit = {"folder": checkout, "options": ["--runtime-env", "jobs/ray/runtime-env.yaml"]}

    done = nodes.submit("run", "jobs/job.yaml", **submit)
    assert done.returncode == 0, done.stdout + done.stderr
    on_cluster = rumorray.results(per_seed=True)

    write_job(checkout / "jobs", models=[{"name": "meantext", "epochs": 1, "learning_rate": 1e30}])
    failed = nodes.submit("run", "jobs/job.yaml", **submit)
    assert (failed.returncode, bool(re.search(r"Job '\w+' failed", failed.stdout + failed.stderr))) == (1, True)
    stranger = nodes.submit("run", "demo", **submit, RAY_AUTH_TOKEN="wrong")
    assert (stranger.returncode, "uthentication" in stranger.stderr) == (1, True)

    monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path / "local"))
    run_here(write_job(checkout / "jobs", models=[{"name": "meantext-psa-sum", "epochs": 2}, "random"], seeds=4))
    local = rumorray.results(job, per_seed=True)
    assert len(local) == 8
    assert on_cluster[["result_key", "accuracy", "macro_f1"]].equals(local[["result_key", "accuracy", "macro_f1"]])


def test_a_removed_node_costs_nothing(nodes, tmp_path, monkeypatch):
    nodes.add_node()
    monkeypatch.setenv("RAY_ADDRESS", nodes.address)
    run = DisturbedRun(tmp_path).start().until_stalled(workers=2)
    nodes.remove_node()
    run.release()
    assert run.driver.wait() == 0, run.log
    assert len(stored()) == SEEDS
    run.assert_a_rerun_completes_it(monkeypatch)


def test_a_home_that_a_node_does_not_share_stops_the_job_at_once(nodes, tmp_path, monkeypatch):
    private = tmp_path / "private"
    private.mkdir()
    nodes.add_node(["unshare", "--mount", "sh", "-c", f'mount -t tmpfs tmpfs {private} && exec "$@"', "sh"])
    done = command("run", "demo", env=os.environ | {"RUMORRAY_HOME": str(private), "RAY_ADDRESS": nodes.address})
    assert (done.returncode, "127.0.0.3 does not share RUMORRAY_HOME" in done.stderr) == (2, True), done.stderr
    assert (
        json.loads(command("results", "--format", "json", env=os.environ | {"RUMORRAY_HOME": str(private)}).stdout)
        == []
    )
