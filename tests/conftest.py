import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rumorray.data.demo import build_demo
from rumorray.storage import home as find_home

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("rumorray.testing")

# One thread, as in a worker.
os.environ.setdefault("OMP_NUM_THREADS", "1")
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
