import os
from datetime import date
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rumorray
from rumorray.data.demo import build_demo
from rumorray.data.schema import with_columns
from rumorray.experiment.packs import Shape, pack
from rumorray.storage import home as find_home

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("rumorray.testing")

# One thread, as in a worker.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The same numbers on every processor. Tests of bfloat16 ask for it.
os.environ["RUMORRAY_PRECISION"] = "float32"
REAL_SOURCES = os.environ.get("RUMORRAY_SOURCES") and Path(os.environ["RUMORRAY_SOURCES"]).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has an empty RUMORRAY_HOME, no source files, no downloads and no cluster."""
    monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("RUMORRAY_OFFLINE", "1")
    monkeypatch.delenv("RUMORRAY_SOURCES", raising=False)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return find_home()


@pytest.fixture
def real_data(home, tmp_path_factory, monkeypatch):
    """A home shared by the tests on the real datasets, so that each is built once."""
    if not REAL_SOURCES:
        pytest.skip("RUMORRAY_SOURCES is not set")
    monkeypatch.setenv("RUMORRAY_SOURCES", str(REAL_SOURCES))
    monkeypatch.setenv("RUMORRAY_HOME", str(tmp_path_factory.getbasetemp() / "real-home"))
    return find_home()


@pytest.fixture(scope="session")
def demo():
    return build_demo()


@pytest.fixture
def nights(monkeypatch):
    """Runs a job as the next night's, in this process and without the report, which these tests are not about."""
    from rumorray.experiment.worker import run_pack

    def run(sweep, fits):
        for each in pack(fits, Shape(1)):
            run_pack(each, sweep.store, sweep.job, sweep.run_id)

    monkeypatch.setattr("rumorray.cluster.sweep.Sweep.run", run)
    monkeypatch.setattr("rumorray.api.nights._write_report_into", lambda *arguments, **options: None)
    days = count(1)
    return lambda job: rumorray.nightly(job, day=date(2031, 1, next(days)))


@pytest.fixture(scope="session")
def binary_demo(demo):
    labels = [label and ("rumor" if label == "false" else "fine") for label in demo.column("label").to_pylist()]
    return type(demo)(with_columns(demo.posts, label=labels), ("fine", "rumor"))
