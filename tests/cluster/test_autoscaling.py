"""Jobs on Ray's real autoscaler, from no workers at all. Its GPU nodes are GPU nodes in name only."""

import json
import os
import secrets
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

import rumorray
from rumorray.training.device import gpu_obstacle
from tests.cluster.servers import autoscaling_cluster, network_is_closed
from tests.helpers import command, write_job

pytestmark = [pytest.mark.nodes, pytest.mark.skipif(not network_is_closed(), reason="needs a closed network")]

ROOT = Path(__file__).parents[2]
CPU, GPU = {"CPU": 1}, {"CPU": 1, "GPU": 1}
SMALL = {"name": "meantext", "epochs": 1}


@pytest.fixture
def start(monkeypatch):
    """Starts a head that may add the given `(resources, most nodes)`."""
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with ExitStack() as stack:
        yield lambda **types: monkeypatch.setenv("RAY_ADDRESS", stack.enter_context(autoscaling_cluster(**types)))


def run(folder, *models, verb="run", **keys):
    return command(verb, write_job(folder, models=list(models), **keys), cwd=ROOT, timeout=180)


def workers():
    """How many nodes have each number of GPUs."""
    listing = "import json, ray; ray.init(); print(json.dumps([node['Resources'] for node in ray.nodes()]))"
    nodes = json.loads(subprocess.check_output([sys.executable, "-c", listing], timeout=60))
    return Counter(node.get("GPU", 0) for node in nodes if "CPU" in node)


def test_a_cpu_job_brings_up_cpu_nodes_together_and_no_gpu(start, tmp_path):
    start(cpu=(CPU, 5), gpu=(GPU, 1))
    done = run(tmp_path, "tests.cluster.troubled:Long", seeds=3)
    assert done.returncode == 0, done.stderr
    assert rumorray.results()["seeds"].sum() == 3
    assert workers() == {0: 3}


def test_a_gpu_job_brings_up_a_gpu_node_and_asks_torch_there(start, tmp_path):
    if not (obstacle := gpu_obstacle()):
        pytest.skip("torch can use a GPU here")
    start(cpu=(CPU, 1), gpu=(GPU, 1))
    done = run(tmp_path, "tests.cluster.troubled:Large")
    assert (done.returncode, f"Using CPUs, since on the node with the GPU, {obstacle[:12]}" in done.stderr) == (0, True)
    assert workers() == {1: 1}
    done = run(tmp_path, SMALL, device="gpu")
    assert (done.returncode, obstacle[:12] in done.stderr.splitlines()[-1]) == (2, True), done.stderr


def test_what_the_autoscaler_can_never_give_is_known_without_waiting(start, tmp_path, monkeypatch):
    monkeypatch.setenv("RUMORRAY_WAIT_SECONDS", "100000")
    start(cpu=(CPU, 2))
    done = run(tmp_path, SMALL, device="gpu")
    assert (done.returncode, "Ray has no GPU to give" in done.stderr, workers()) == (2, True, {}), done.stderr
    done = run(tmp_path, SMALL | {"workers": 3})
    assert (done.returncode, "cannot grow to hold them" in done.stderr) == (2, True), done.stderr
    done = run(tmp_path, "tests.cluster.troubled:Wide")  # with one of the two CPUs that it would like
    assert (done.returncode, "Using CPUs, since Ray has no GPU" in done.stderr) == (0, True), done.stderr


def test_two_workers_bring_up_two_nodes(start, tmp_path):
    start(cpu=(CPU, 3), gpu=(GPU, 1))
    done = run(tmp_path, SMALL | {"workers": 2})
    assert (done.returncode, workers()) == (0, {0: 2}), done.stderr


def test_four_gpu_workers_bring_up_one_of_the_shipped_four_gpu_nodes(start, tmp_path):
    types = yaml.safe_load((ROOT / "cluster.yaml").read_text())["available_node_types"]
    start(**{name: (node["resources"], node["max_workers"]) for name, node in types.items() if name != "head"})
    done = run(tmp_path, SMALL | {"workers": 4}, device="gpu")
    assert workers() == {4: 1}
    if gpu_obstacle():
        assert (done.returncode, "on the node with the GPU, torch" in done.stderr) == (2, True), done.stderr


def test_a_search_starts_from_zero_and_the_wait_is_bounded(start, tmp_path, monkeypatch):
    start(cpu=(CPU, 2))
    hurried = command("run", write_job(tmp_path), env=os.environ | {"RUMORRAY_WAIT_SECONDS": "0"})
    assert (hurried.returncode, "did not start within 0 s" in hurried.stderr) == (2, True), hurried.stderr
    done = run(tmp_path, SMALL | {"search": {"dropout": [0.1, 0.2]}}, verb="tune", trials=2)
    assert (done.returncode, workers()) == (0, {0: 2}), done.stderr
