import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import rumorray
from rumorray.store.results import Store
from tests.helpers import command, write_job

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
