import os
from unittest import mock

import pytest

import rumorray
from tests.detector import desks
from tests.helpers import store_dataset


def _trained(tmp_path_factory, dataset, model, prepare=lambda: None):
    """In a home of its own, which the tests that load it never see."""
    folder = tmp_path_factory.mktemp("trained")
    with mock.patch.dict(os.environ, RUMORRAY_HOME=str(folder / "home")):
        prepare()
        rumorray.train(
            dataset, model, out=folder / "model", split="mixed", settings={"epochs": 8, "learning_rate": 0.01}
        )
    return folder / "model"


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """`meantext` on the demo's four labels."""
    return _trained(tmp_path_factory, "demo", "meantext")


@pytest.fixture(scope="session")
def saved_binary(tmp_path_factory, binary_demo):
    def prepare():
        store_dataset(binary_demo, "binary", positive="rumor", metric="f1")

    return _trained(tmp_path_factory, "binary", "roottext", prepare)


@pytest.fixture
def feed(demo):
    """The demo as a user's table."""
    return demo.posts.select(["id", "parent_id", "kind", "text", "publisher", "time", "label", "event"]).to_pandas()


@pytest.fixture(scope="session")
def claims_model(tmp_path_factory):
    """It finds the cues of `desks.posts`. Its dataset, `claims`, is in the home beside it."""
    folder = tmp_path_factory.mktemp("claims")
    with mock.patch.dict(os.environ, RUMORRAY_HOME=str(folder / "home")):
        rumorray.import_dataset(desks.posts(400), "claims")
        rumorray.train("claims", "rumor-best", out=folder / "model", settings=desks.QUICK)
    return folder / "model"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
