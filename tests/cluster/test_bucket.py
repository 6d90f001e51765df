import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pyarrow as pa
import pytest

import rumorray
from rumorray import append_only
from rumorray.storage import Location, home
from rumorray.store.results import Store
from tests.cluster.servers import S3_CREDENTIALS
from tests.helpers import run_here, write_job


def test_jobs_that_write_to_a_bucket_at_once_count_each_result_once(s3, tmp_path):
    rumorray.fetch_dataset("demo")
    jobs = [write_job(tmp_path, name, models=["random", "majority"], seeds=3) for name in ("one", "two", "three")]
    with ThreadPoolExecutor() as pool:
        assert sum(len(plan.fits) for plan in pool.map(run_here, jobs)) >= 6
    before = rumorray.results()
    Store(home()).compact(most_small_files=0)
    assert len(Store(home()).table.files()) == 1
    assert before["seeds"].tolist() == [3, 3]
    assert rumorray.results().equals(before)


@pytest.mark.parametrize(
    ("status", "code"),
    [(403, "AccessDenied"), (403, "InvalidAccessKeyId"), (404, "NoSuchBucket"), (400, "ExpiredToken")],
)
def test_a_bucket_that_refuses_is_not_waited_for(monkeypatch, caplog, status, code):
    class Refusing(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = f"<Error><Code>{code}</Code><Message>Refused</Message></Error>".encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_PUT  # noqa: N815

    monkeypatch.setattr(append_only, "OUTAGE_SECONDS", 1)
    for name, value in S3_CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        folder = Location(
            f"s3://bucket/home?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{server.server_port}"
        )
        rows = pa.table({"number": [1]})
        with pytest.raises(OSError, match="Refused"):
            append_only.AppendOnly(folder, rows.schema, "table", 1).append(rows)
        server.shutdown()
    assert "Trying again" not in caplog.text


def test_a_dataset_in_a_bucket_keeps_its_versions(s3):
    first = rumorray.import_dataset(pd.DataFrame({"text": ["one", "two"]}), "mine").info
    rumorray.import_dataset(pd.DataFrame({"text": ["three"]}), "mine", replace=True)
    rumorray.remove_dataset("mine")
    assert rumorray.restore_dataset("mine").threads == 1
    assert rumorray.restore_dataset("mine") == rumorray.fetch_dataset("mine") == first
    rumorray.remove_dataset("mine", purge=True)
    assert "mine" not in list(rumorray.list_datasets()["name"])
