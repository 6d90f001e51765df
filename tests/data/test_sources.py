import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from rumorray.data.sources import SourceFile
from rumorray.errors import UserError

CONTENT = b"hello\n"
PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def host(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            content = PAGE if self.path == "/login" else CONTENT
            self.send_response(404 if self.path == "/gone" else 200)
            self.send_header("Content-Length", str(len(content) + 100 * (self.path == "/cut")))
            self.end_headers()
            self.wfile.write(content)

    monkeypatch.delenv("RUMORRAY_OFFLINE")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("checksum", [SHA256, "git:ce013625030ba8dba906f756967f9e9ca394464a", None])
def test_a_file_is_downloaded_once(host, home, checksum):
    source = SourceFile("set/file.txt", f"{host.url}/file", checksum)
    assert source.locate(home).read_bytes() == source.locate(home).read_bytes() == CONTENT
    assert host.requests == 1


@pytest.mark.parametrize(("path", "checksum"), [("file", "md5:0"), ("gone", None), ("cut", None), ("login", None)])
def test_a_bad_download_leaves_no_file_and_says_what_to_put_where(host, home, path, checksum):
    with pytest.raises(UserError, match=r"save it as .*sources/set/file\.txt, or as set/file\.txt in a folder"):
        SourceFile("set/file.txt", f"{host.url}/{path}", checksum).locate(home)
    assert not [file for file in Path(home.path).rglob("*") if file.is_file()]


def test_an_archive_must_be_one(host, home):
    with pytest.raises(UserError, match=r"something else for file\.zip"):
        SourceFile("file.zip", f"{host.url}/file").locate(home)
    assert not [file for file in Path(home.path).rglob("*") if file.is_file()]


def test_a_web_page_that_was_kept_is_replaced(host, home):
    source = SourceFile("file.txt", f"{host.url}/file")
    source.locate(home).write_bytes(PAGE)
    assert source.locate(home).read_bytes() == CONTENT


def test_a_supplied_file_needs_no_download(host, home, tmp_path, monkeypatch):
    (tmp_path / "file.txt").write_text("repacked")
    monkeypatch.setenv("RUMORRAY_SOURCES", str(tmp_path))
    assert SourceFile("file.txt", f"{host.url}/file", SHA256).locate(home) == tmp_path / "file.txt"
    assert host.requests == 0


def test_offline_nothing_is_requested(host, home, monkeypatch):
    monkeypatch.setenv("RUMORRAY_OFFLINE", "1")
    with pytest.raises(UserError, match="RUMORRAY_OFFLINE"):
        SourceFile("file.txt", f"{host.url}/file").locate(home)
    assert host.requests == 0
