import csv
import io
import json
import os

import pytest

from tests.helpers import command, run_here, write_job

PER_SEED = {"dataset", "test_dataset", "split", "history", "split_seed", "deadline", "model", "settings", "seed"}


def imported_by(*arguments):
    done = command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_data_library():
    assert not {"numpy", "pandas", "pyarrow", "ray", "torch"} & imported_by("--help")


def test_a_finished_job_and_its_results_need_neither_ray_nor_torch(tmp_path):
    job = write_job(tmp_path, models=[{"name": "meantext", "epochs": 1}])
    run_here(job)
    for arguments in (["run", job], ["results"]):
        assert {"pandas", "ray", "torch"} & imported_by(*arguments) == {"pandas"}


def test_results_in_machine_formats(tmp_path):
    run_here(write_job(tmp_path, models=["random"], seeds=2))
    seeds = json.loads(command("results", "--per-seed", "--format", "json").stdout)
    assert set(seeds[0]) >= PER_SEED | {"accuracy", "macro_f1", "f1", "seconds"}
    [cell] = csv.DictReader(io.StringIO(command("results", "--format", "csv").stdout))
    assert float(cell["accuracy"]) == pytest.approx((seeds[0]["accuracy"] + seeds[1]["accuracy"]) / 2)
    assert cell["seeds"] == "2"


def test_a_dry_run_lists_what_is_stored_and_computes_nothing(tmp_path):
    job = write_job(tmp_path)
    run_here(job)
    done = command("run", job, "--seeds", 3, "--dry-run")
    assert "1 of 3" in done.stdout
    assert "Estimated time" in done.stderr
    assert run_here(write_job(tmp_path, seeds=3)).stored[-1].seed == 0


def test_data_fetch_and_list():
    assert "569 threads" in command("data", "fetch", "demo").stdout
    listed = {row["name"]: row["stored"] for row in json.loads(command("data", "list", "--format", "json").stdout)}
    assert (listed["demo"], listed["twitter15"]) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "dmeo"], "Did you mean 'demo'"),
        (["run", "demo", "--models", "meantxt"], "Did you mean 'meantext'"),
        (["run", "demo", "--set", "epochs"], "KEY=VALUE"),
        (["run", "demo", "--seeds", "0"], "seeds = 0"),
        (["data", "fetch", "pheme-full"], "PHEME_veracity.tar.bz2"),
    ],
)
def test_a_mistake_gets_a_message_and_exit_2(arguments, message):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_output_is_utf8_in_any_locale():
    done = command("data", "list", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8")
    assert "───" in done.stdout
