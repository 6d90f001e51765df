"""Obtaining encoders: from folders, and from a Hub on loopback through the real client."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pyarrow.fs
import pytest
from huggingface_hub import constants

from rumorray.errors import UnavailableError
from rumorray.models.encoder.pretrained import locate, obtain
from rumorray.storage import Location
from tests.helpers import run_here, write_job

FILES = {"config.json": b"{}", "vocab.txt": b"moon", "model.safetensors": b"weights"}
FIRST, SECOND = "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves the one model `lab/tiny`."""

    def do_GET(self):
        hub, parts = self.server, urlsplit(self.path).path.strip("/").split("/")
        hub.requests.append(self.path)
        if "tiny" not in parts:
            return self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        commit = next((part for part in parts if part in hub.commits), list(hub.commits)[-1])
        files = hub.commits[commit]
        digests = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if "resolve" in parts:
            name = "/".join(parts[4:])
            if name in hub.refused:
                return self.answer(403, b"", {})
            return self.answer(200, files[name], {"X-Repo-Commit": commit, "ETag": digests[name]})
        tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": digests[name]} for name in files]
        info = {"id": "lab/tiny", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        return self.answer(200, json.dumps(tree if "tree" in parts else info).encode(), {})

    do_HEAD = do_GET  # noqa: N815

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.commits, server.requests, server.refused = {FIRST: dict(FILES)}, [], set()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    # The client reads its environment once, when it is imported.
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.delenv("RUMORRAY_OFFLINE")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_only_what_is_needed_is_downloaded_and_only_once(hub, home, monkeypatch):
    hub.commits[FIRST] |= {"pytorch_model.bin": b"again", "tf_model.h5": b"again", "onnx/config.json": b"other"}
    assert obtain("lab/tiny", home) == f"lab/tiny@{FIRST}"
    hub.requests.clear()
    assert contents(locate(obtain("lab/tiny", home), home)) == FILES
    monkeypatch.setenv("RUMORRAY_OFFLINE", "1")
    assert obtain("lab/tiny", home) == f"lab/tiny@{FIRST}"
    assert hub.requests == []


def test_a_model_without_safetensors_is_taken_as_it_is(hub, home):
    hub.commits[FIRST]["pytorch_model.bin"] = hub.commits[FIRST].pop("model.safetensors")
    version = obtain("lab/tiny", home)
    hub.requests.clear()
    assert contents(locate(version, home)) == hub.commits[FIRST]
    assert hub.requests == []


def test_a_worker_gets_the_planned_commit_after_the_hub_has_moved_on(hub, home):
    version = obtain("lab/tiny", home)
    hub.commits[SECOND] = FILES | {"model.safetensors": b"newer"}
    shutil.rmtree(constants.HF_HUB_CACHE)
    assert contents(locate(version, home)) == FILES
    assert obtain("lab/tiny", home) == f"lab/tiny@{SECOND}"
    assert obtain(version, home) == version


def test_an_interrupted_download_is_finished_later(hub, home):
    hub.refused.add("model.safetensors")
    with pytest.raises(UnavailableError, match="Could not download the model lab/tiny"):
        obtain("lab/tiny", home)
    hub.refused.clear()
    assert contents(locate(obtain("lab/tiny", home), home)) == FILES


@pytest.mark.parametrize("switch", ["RUMORRAY_OFFLINE", "HF_HUB_OFFLINE"])
def test_offline_makes_no_request(hub, home, monkeypatch, switch):
    monkeypatch.setenv(switch, "1")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", switch == "HF_HUB_OFFLINE")
    with pytest.raises(UnavailableError, match=f"{switch} forbids a download"):
        obtain("lab/tiny", home)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("lab/other", "lab/other.*404.*Check the name"), ("a/b/c", "a/b/c"), ("./absent", "There is no folder absent")],
)
def test_a_wrong_name_says_why(hub, home, name, message):
    with pytest.raises(UnavailableError, match=message):
        obtain(name, home)


def test_a_folder_is_known_by_its_content_and_outlives_changes(folder, home, tmp_path):
    version = obtain(str(folder), home)
    moved = shutil.copytree(folder, tmp_path / "with @ and spaces")
    for litter in ("README.md", "._vocab.txt", "optimizer.pt"):
        (moved / litter).write_text("not read")
    assert obtain(str(moved), home) == version
    (folder / "model.safetensors").write_bytes(b"changed")
    assert obtain(str(folder), home) != version
    assert contents(locate(version, home)) == FILES
    with pytest.raises(UnavailableError, match="share one RUMORRAY_HOME"):
        locate(version, Location(str(tmp_path / "elsewhere")))


def test_a_folder_reaches_a_worker_through_a_remote_home(folder, tmp_path, monkeypatch):
    class Bucket(Location):
        filesystem = pyarrow.fs._MockFileSystem()
        is_local, path = False, property(lambda self: "/".join(self.parts))

        def __truediv__(self, name):
            return Bucket(self.root, (*self.parts, name))

    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "worker")
    version = obtain(str(folder), Bucket("bucket"))
    shutil.rmtree(folder)
    found = locate(version, Bucket("bucket"))
    assert found.is_relative_to(tmp_path / "worker")
    assert contents(found) == FILES


@pytest.mark.parametrize(
    ("file", "part"), [("config.json", "config.json"), ("vocab.txt", "tokenizer"), ("model.safetensors", "weights")]
)
def test_an_incomplete_folder_says_what_it_lacks(folder, home, file, part):
    (folder / file).unlink()
    with pytest.raises(UnavailableError, match=f"has no {part}"):
        obtain(str(folder), home)


def test_planning_imports_neither_torch_nor_transformers(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    (snapshots := tmp_path / "models--lab--tiny" / "snapshots").mkdir(parents=True)
    shutil.copytree(folder, snapshots / FIRST)
    script = (
        "import sys; from rumorray.models.encoder.spec import EncoderSettings; from rumorray.storage import home;"
        "[EncoderSettings(encoder=each).inputs(None, home()) for each in sys.argv[1:]];"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder, f"lab/tiny@{FIRST}"], text=True) == "set()\n"


def test_an_encoder_that_cannot_be_had_fails_only_its_own_cells(hub, tmp_path):
    left = run_here(write_job(tmp_path, models=["majority", {"name": "xlnet", "encoder": "lab/other"}], seeds=1))
    assert [(score.cell.model, "lab/other" in reason) for score, reason in left.unavailable] == [("xlnet", True)]
    assert [fit.scores[0].cell.model for fit in left.fits] == ["majority"]
