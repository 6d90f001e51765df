"""Faults in real processes. Models that raise or crash are in test_sweep.py."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import rumorray
from rumorray.storage import home
from rumorray.store.results import Store
from tests.cluster.disturbed import DisturbedRun, is_gone, stored
from tests.cluster.servers import wait_for
from tests.cluster.stalling import SEEDS
from tests.helpers import command, write_job

pytestmark = pytest.mark.slow


def test_a_killed_worker_costs_nothing(tmp_path, monkeypatch):
    run = DisturbedRun(tmp_path).start().until_stalled()
    run.waiting()[0].kill()
    run.release()
    assert run.driver.wait() == 0, run.log
    assert len(stored()) == SEEDS
    run.assert_no_process_is_left()
    run.assert_a_rerun_completes_it(monkeypatch)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_stopped_driver_keeps_what_finished(tmp_path, monkeypatch, stop):
    run = DisturbedRun(tmp_path).start().until_stalled()
    # Ctrl-C reaches the whole process group.
    (os.killpg if stop == signal.SIGINT else os.kill)(run.driver.pid, stop)
    assert run.driver.wait(120) != 0
    assert "Traceback" not in run.log
    run.assert_no_process_is_left()
    run.release()
    run.assert_a_rerun_completes_it(monkeypatch)


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    monkeypatch.setenv("RUMORRAY_HOME", str(disk))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_leaves_no_torn_file(tmp_path, small_disk, monkeypatch):
    run = DisturbedRun(tmp_path).start().until_stalled()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(2**23))
    run.release()
    assert run.driver.wait() in (1, 2)
    assert "No space left" in run.log
    run.assert_no_process_is_left()
    assert {file.suffix for file in (small_disk / "results").iterdir()} == {".parquet"}
    (small_disk / "ballast").unlink()
    run.assert_a_rerun_completes_it(monkeypatch)


def test_results_wait_for_a_bucket_that_is_away(tmp_path, s3, monkeypatch):
    run = DisturbedRun(tmp_path).start().until_stalled()
    s3.stop()
    run.release()
    wait_for(lambda: "cannot be reached" in run.log or run.driver.poll() is not None)
    s3.start()
    assert run.driver.wait() == 0, run.log
    assert len(stored()) == SEEDS
    run.assert_no_process_is_left()
    run.assert_a_rerun_completes_it(monkeypatch)


def test_a_fit_that_runs_out_of_memory_fails_alone(tmp_path, monkeypatch):
    run = DisturbedRun(tmp_path, "Gluttonous").start()
    assert run.driver.wait() == 1, run.log
    run.finished_early = stored()
    assert (len(run.finished_early), "Out of memory" in run.log) == (SEEDS - 1, True)
    run.release()
    run.assert_a_rerun_completes_it(monkeypatch)


def test_a_loss_that_is_not_finite_fails_its_cell_within_a_slurm_allocation(tmp_path):
    models = [{"name": "meantext", "epochs": 1, "learning_rate": 1e30}, "tests.cluster.troubled:Counted"]
    job = write_job(tmp_path, models=models, seeds=4)
    done = command("run", job, env=os.environ | {"SLURM_CPUS_PER_TASK": "1"}, cwd=Path(__file__).parents[2])
    assert (done.returncode, "loss became" in done.stderr) == (1, True)
    assert rumorray.results().set_index("model")["seeds"].to_dict() == {"meantext": 0, "Counted": 4}
    workers = {line.split()[-1] for line in Path(os.environ["RUMORRAY_HOME"], "fits").read_text().splitlines()}
    assert len(workers) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("nightly", "job.yaml"),
        ("run", "job.yaml", "--set=workers=2"),
        ("train", "--dataset=demo", "--model=meantext", "--out=model", "--workers=2"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_sigterm_reaches_the_commands_own_handler_and_nothing_is_left(tmp_path, arguments):
    write_job(tmp_path, models=[{"name": "meantext", "epochs": 10_000}])
    endless = ["--set", "epochs=10000"] if "train" in arguments else []
    (scratch := tmp_path / "tmp").mkdir()
    line, variables = [sys.executable, "-m", "rumorray", *arguments, *endless], os.environ | {"TMPDIR": str(scratch)}
    driver = psutil.Popen(line, cwd=tmp_path, env=variables, stderr=subprocess.PIPE, text=True)

    def is_training():
        with suppress(psutil.Error):
            return any(re.match("ray::(Implicit|RayTrainW)", " ".join(each.cmdline())) for each in family())

    family = partial(driver.children, recursive=True)
    wait_for(lambda: is_training() or driver.poll() is not None)
    started = family()
    driver.terminate()
    log = driver.communicate(timeout=60)[1]
    assert (driver.returncode, re.findall(r"SIGTERM|Traceback|Controller|shutdown", log)) == (
        128 + signal.SIGTERM,
        [],
    ), log
    assert not len(Store(home()).read(["seed"]))  # an interruption is no failure of the fit
    wait_for(lambda: all(map(is_gone, started)), seconds=10)
    assert [each.name for each in scratch.iterdir() if "torchinductor" not in each.name] == []


@pytest.mark.parametrize("name", ["x" * 49, "é"])
def test_any_tmpdir_will_do(tmp_path, name):
    with tempfile.TemporaryDirectory() as short:
        (scratch := Path(short, name)).mkdir()
        done = command("run", write_job(tmp_path), env=os.environ | {"TMPDIR": str(scratch)})
        assert (done.returncode, list(Path(short).rglob("*ray*"))) == (0, []), done.stderr


def test_a_full_tmpdir_is_named_before_ray_starts(tmp_path, small_disk):
    done = command("run", write_job(tmp_path), env=os.environ | {"TMPDIR": str(small_disk)}, timeout=60)
    assert (done.returncode, f"{small_disk} is full" in done.stderr) == (2, True), done.stderr
