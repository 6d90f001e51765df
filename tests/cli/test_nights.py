import json
import shutil
import threading
from dataclasses import replace
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import rumorray
from rumorray.data.schema import with_columns
from rumorray.store.results import Store
from tests.helpers import command, store_dataset, write_job

MODEL = """
import numpy as np
from rumorray.models.chance import Majority

class Mine(Majority):
    def fit(self, train, dev, context):
        self.known = dict(zip(train.source_column("event").to_pylist()[:{remembered}], train.targets))

    def predict_proba(self, unlabelled):
        return np.eye(4)[[self.known.get(event, 0) for event in unlabelled.source_column("event").to_pylist()]]
"""


@pytest.fixture
def webhook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    received = []
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("RUMORRAY_WEBHOOK", f"http://127.0.0.1:{server.server_port}/secret")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield received
        server.shutdown()


@pytest.mark.slow
def test_a_night_is_held_to_the_baseline_until_another_is_accepted(tmp_path, home, webhook):
    job = write_job(tmp_path, models=["mine.py:Mine"], splits=["mixed"], seeds=3)
    (tmp_path / "mine.py").write_text(MODEL.format(remembered=400))
    first = command("nightly", job, "--day", "2030-01-01")
    assert (first.returncode, "no baseline" in first.stdout) == (0, True), first.stderr
    assert Path(home.path, "report", "index.html").is_file()

    (tmp_path / "mine.py").write_text(MODEL.format(remembered=200))
    second = command("nightly", job, "--day", "2030-01-02")
    assert second.returncode == 3, second.stderr
    assert "is worse" in second.stderr
    assert "Changed: code." in webhook[-1]["text"]

    assert "2030-01-02-job" in command("nightly", job, "--accept").stdout
    assert not rumorray.nightly(job, day=date(2030, 1, 2)).regressed
    assert len(Store(home).read(every_run=True)) == 6  # the same day resumed

    assert command("nightly", job, "--day", "2030-01-03").returncode == 0
    assert len(Store(home).read(every_run=True)) == 9  # another day reused nothing


def test_there_is_nothing_to_accept_before_a_run():
    with pytest.raises(rumorray.UserError, match="no nightly run"):
        rumorray.accept_baseline()


def meantext(folder, datasets=("demo",), splits=("mixed",), seeds=1, **settings):
    model = {"name": "meantext", "epochs": 4, "learning_rate": 0.01} | settings
    return write_job(folder, datasets=list(datasets), models=[model], splits=list(splits), seeds=seeds)


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_changed_setting_is_held_to_the_baseline_and_named(tmp_path, nights, seeds):
    nights(meantext(tmp_path, seeds=seeds))
    assert not nights(meantext(tmp_path, seeds=seeds, dropout=0.45)).regressed
    night = nights(meantext(tmp_path, seeds=seeds, learning_rate=1e-6))
    assert night.cells["worse"].tolist() == [True]
    assert "Changed: learning_rate 0.01 to 1e-06." in night.summary


def test_shuffled_labels_show_with_one_seed(tmp_path, nights, demo):
    store_dataset(demo, "mine")
    nights(meantext(tmp_path, ["mine"]))
    labels = demo.column("label").to_numpy(zero_copy_only=False)
    labels[demo.starts] = np.random.default_rng(0).permutation(labels[demo.starts])
    store_dataset(replace(demo, posts=with_columns(demo.posts, label=labels)), "mine")
    assert nights(meantext(tmp_path, ["mine"])).cells[["worse", "changed"]].to_numpy().tolist() == [[True, "data"]]


def test_a_changed_default_split_fails_until_it_is_accepted(tmp_path, nights, demo):
    store_dataset(replace(demo, posts=with_columns(demo.posts, event=[None] * len(demo.posts))), "mine")
    nights(job := write_job(tmp_path, datasets=["mine"]))
    store_dataset(demo, "mine")
    for night in (nights(job), nights(job)):
        assert night.regressed
        assert "is not comparable" in night.summary
        assert "split mixed to event" in night.summary
    rumorray.accept_baseline(job)
    assert not nights(job).regressed


def test_a_cell_that_is_gone_fails_and_a_new_one_is_named(tmp_path, nights):
    nights(write_job(tmp_path, models=["majority"]))
    added = nights(write_job(tmp_path, models=["majority", "random"]))
    assert (added.regressed, "1 have no baseline" in added.summary) == (False, True)
    gone = nights(job := write_job(tmp_path, models=["random"]))
    assert (gone.regressed, "majority on demo, event split, prior history is gone" in gone.summary) == (True, True)
    write_job(tmp_path, models=[{"name": "random", "label": "dice"}])
    with pytest.raises(rumorray.UserError, match="has changed since"):
        rumorray.accept_baseline(job)


def test_one_seed_is_not_passed_without_the_baselines_predictions(tmp_path, home, nights):
    nights(job := write_job(tmp_path))
    shutil.rmtree(Path(home.path, "results"))
    assert "predictions are gone" in nights(job).summary


def test_a_users_model_is_held_to_its_baseline_from_each_new_upload(tmp_path, nights):
    for upload, remembered, regressed in (("a", 400, False), ("b", 400, False), ("c", 10, True)):
        (tmp_path / upload).mkdir()
        (tmp_path / upload / "mine.py").write_text(MODEL.format(remembered=remembered))
        night = nights(write_job(tmp_path / upload, models=["mine.py:Mine"], splits=["mixed"]))
        shutil.rmtree(tmp_path / upload)
        assert (night.regressed, night.cells["changed"].tolist()) == (regressed, ["code" * regressed])
