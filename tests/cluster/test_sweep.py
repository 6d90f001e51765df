"""The whole command, on real Ray."""

import ipaddress
import json
import os
from collections import Counter
from pathlib import Path

import psutil

import rumorray
from tests.helpers import command, run_here, store_dataset, write_job

ROOT = Path(__file__).parents[2]


def troubled(*names):
    return [f"tests.cluster.troubled:{name}" for name in names]


def fits(home):
    return [line.split() for line in Path(home.path, "fits").read_text().splitlines()]


def test_each_fit_runs_once_on_reused_workers_and_equals_a_run_without_ray(tmp_path, home, monkeypatch):
    models = [*troubled("Counted"), {"name": "meantext-psa-sum", "epochs": 1, "vector_size": 8}]
    datasets = ["demo", "second", "third"]  # a pack holds one dataset, so there are more packs than workers
    demo = rumorray.load_corpus("demo")
    for number, name in enumerate(datasets[1:]):
        store_dataset(demo.where(demo.events > number), name)
    job = write_job(tmp_path, datasets=datasets, models=models, seeds=2)
    done = command("run", job, "--format", "json", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert Counter(seed for _, seed, _ in fits(home)) == {"0": 3, "1": 3}
    assert len({pid for *_, pid in fits(home)}) <= os.cpu_count()

    on_ray = {cell["dataset"]: cell["macro_f1"] for cell in json.loads(done.stdout) if cell["model"] != "Counted"}
    monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path / "elsewhere"))
    run_here(write_job(tmp_path, models=models[1:], seeds=2))
    assert round(rumorray.results()["macro_f1"].item(), 12) == round(on_ray["demo"], 12)


def test_failures_are_rows_and_a_crashed_fit_is_retried_once(tmp_path, home):
    done = command("run", write_job(tmp_path, models=troubled("Raises", "Crashes", "CrashesOnce"), seeds=3), cwd=ROOT)
    assert done.returncode == 1, done.stderr
    assert done.stdout.count("2 of 3") == 2
    assert "noise" not in done.stdout
    cells = rumorray.results().set_index("model")
    assert cells["seeds"].to_dict() == {"Raises": 2, "Crashes": 2, "CrashesOnce": 3}
    assert cells["error"]["Raises"] == "ValueError: no luck"
    assert "crashed" in cells["error"]["Crashes"]
    assert sum(fit[:2] == ["Crashes", "1"] for fit in fits(home)) == 2


def test_a_local_ray_stays_on_loopback_and_ends_with_the_command(tmp_path, home):
    user = tmp_path / "user"
    user.mkdir()
    (user / "ray_bootstrap_config.yaml").write_text("{}")  # so that a dashboard, if one did start, would ask nobody
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {"HOME": str(user)}
    done = command("run", write_job(tmp_path, models=troubled("Observes")), cwd=ROOT, env=plain)
    assert done.returncode == 0, done.stderr
    seen = json.loads(Path(home.path, "seen.json").read_text())
    assert (seen["home"], list(user.glob(".ray*"))) == (str(user), [])
    # The dashboard is the process that asks cloud metadata services.
    assert {"gcs_server", "dashboard.py"} & set(seen["programs"]) == {"gcs_server"}
    assert "ray::IDLE" not in seen["programs"]  # the worker that was started ahead is the one that fits
    assert seen["addresses"]
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in seen["addresses"])
    left = [
        each for each in psutil.process_iter(["status"]) if each.pid in seen["pids"] and each.info["status"] != "zombie"
    ]
    assert not psutil.wait_procs(left, timeout=10)[1]
