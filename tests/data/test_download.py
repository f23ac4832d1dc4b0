import hashlib
import random
import re
import shutil
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from helpers import small_dataset, write_ogb

from farhop.data import FarhopError
from farhop.data.download import fetch_archive, fetch_files
from farhop.data.loaders import ogb, ogb_files
from farhop.runner.config import catalog

CONTENT = random.Random(0).randbytes(2**21)
HASHES = {"file.bin": hashlib.sha256(CONTENT).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    """Serves a folder as RFC 9110 says, with ranges. It cuts each answer short after `cut_after` bytes."""

    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.lstrip("/")
        server.requests += 1
        if server.retry_after:
            self.send_response(429)
            self.send_header("Retry-After", server.retry_after.pop())
            return self.end_headers()
        if server.errors or not path.exists():
            return self.send_error(server.errors.pop() if server.errors else 404)
        content = path.read_bytes()
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        is_range = server.has_ranges and "Range" in self.headers and self.headers.get("If-Range", tag) == tag
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if is_range else 0
        if start >= len(content):
            return self.send_error(416)
        self.send_response(206 if is_range else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", len(content) - start)
        if is_range:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        server.sent += self.wfile.write(content[start:][: server.cut_after])
        server.after_request()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("farhop.data.transfer.RETRY_SECONDS", (0, 0, 0))


@pytest.fixture
def server(tmp_path):
    (served := tmp_path / "served").mkdir()
    (served / "file.bin").write_bytes(CONTENT)
    write_ogb(served, "ogbn-arxiv", small_dataset()).rename(served / "arxiv")
    shutil.make_archive(served / "arxiv", "zip", served, "arxiv")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = served, f"http://127.0.0.1:{server.server_port}"
        server.requests, server.sent, server.cut_after, server.errors = 0, 0, None, []
        server.has_ranges, server.after_request, server.retry_after = True, lambda: None, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def downloaded(workspace):
    return [path.name for path in workspace.cache.downloads.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_its_size_is_stated(server, workspace, capsys):
    for _ in range(2):
        assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert server.requests == 1
    assert "file.bin (2.0 MiB)" in capsys.readouterr().err


def test_an_ogb_archive_is_downloaded_unpacked_and_read(server, workspace):
    for _ in range(2):
        assert ogb.load(workspace, "ogbn-arxiv", f"{server.url}/arxiv.zip").features.shape == (300, 8)
    assert server.requests == 1


def test_a_wrong_download_is_not_kept(server, workspace):
    (server.folder / "file.bin").write_bytes(b"something else")
    (server.folder / "arxiv.zip").write_text("<html>Please sign in</html>")
    with pytest.raises(FarhopError, match="did not deliver the published file"):
        fetch_files("set", server.url, HASHES, workspace)
    with pytest.raises(FarhopError, match="did not deliver the published file"):
        fetch_archive("ogbn_arxiv", f"{server.url}/arxiv.zip", workspace)
    assert not downloaded(workspace)


@pytest.mark.parametrize("share", [0.95, 0.1])
def test_a_download_that_is_cut_goes_on_by_itself(share, server, workspace):
    server.cut_after, server.errors = int(share * len(CONTENT)), [503, 429]
    assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert server.sent < 1.15 * len(CONTENT)
    assert downloaded(workspace) == ["file.bin"]


def test_a_partial_file_that_is_too_long_is_fetched_anew(server, workspace):
    (folder := workspace.cache.downloads / "set").mkdir(parents=True)
    (folder / "file.bin.partial").write_bytes(2 * CONTENT)
    (folder / "file.bin.partial.version").write_text(f'"{HASHES["file.bin"]}"')
    assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert (server.requests, downloaded(workspace)) == (2, ["file.bin"])


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, workspace, monkeypatch):
    server.retry_after, pauses = ["7200"], []
    monkeypatch.setattr("farhop.data.transfer.time", SimpleNamespace(sleep=pauses.append))
    with pytest.raises(FarhopError, match="Try again in 120 minutes"):
        fetch_files("set", server.url, HASHES, workspace)
    server.retry_after = ["soon", formatdate(time.time() + 100, usegmt=True), "30"]
    assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert pauses == pytest.approx([30, 100, 0], abs=10)


@pytest.mark.parametrize(("then", "most_sent"), [("the same", 1.1), ("another file", 2), ("no ranges", 2)])
def test_the_next_command_goes_on_from_a_partial_file(then, most_sent, server, workspace):
    if then == "another file":
        (server.folder / "file.bin").write_bytes(CONTENT[::-1])
    server.cut_after, server.after_request = len(CONTENT) * 95 // 100, lambda: server.errors.extend([503] * 9)
    with pytest.raises(FarhopError, match="goes on from what has arrived"):
        fetch_files("set", server.url, HASHES, workspace)
    (server.folder / "file.bin").write_bytes(CONTENT)
    server.cut_after, server.errors, server.has_ranges = None, [], then != "no ranges"
    assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert server.sent < most_sent * len(CONTENT)


def test_a_server_that_never_gets_further_is_given_up(server, workspace):
    server.cut_after, server.has_ranges = 2**20, False
    with pytest.raises(FarhopError, match="Could not download"):
        fetch_files("set", server.url, HASHES, workspace)
    assert server.requests == 5


def test_every_built_in_address_is_https():
    addresses = [ogb_files.metadata_of(f"ogbn-{name}")["url"] for name in ("arxiv", "products", "papers100M")]
    addresses += re.findall(r"\w+://\S+", "".join(path.read_text() for path in catalog.BUILT_IN.glob("dataset/*")))
    assert {address.partition(":")[0] for address in addresses} == {"https"}


def test_without_a_server_the_error_says_which_file_goes_where(server, workspace):
    with pytest.raises(FarhopError, match="404"):
        fetch_files("set", f"{server.url}/moved", HASHES, workspace)
    server.shutdown()
    server.server_close()
    with pytest.raises(FarhopError) as error:
        fetch_files("set", server.url, HASHES, workspace)
    place = workspace.cache.downloads / "set" / "file.bin"
    assert f"{server.url}/file.bin" in str(error.value)
    assert str(error.value).endswith(f"save it as {place}")
    place.write_bytes(CONTENT)
    assert fetch_files("set", server.url, HASHES, workspace) == place.parent


def test_a_bad_file_already_in_place_is_named_and_left_alone(server, workspace):
    (workspace.cache.downloads / "set").mkdir(parents=True)
    for name in ("set/file.bin", "arxiv.zip"):
        (workspace.cache.downloads / name).write_text("mine")
    with pytest.raises(FarhopError, match=r"file\.bin is not the published file"):
        fetch_files("set", server.url, HASHES, workspace)
    with pytest.raises(FarhopError, match=r"arxiv\.zip is damaged"):
        fetch_archive("ogbn_arxiv", f"{server.url}/arxiv.zip", workspace)
    assert sorted(downloaded(workspace)) == ["arxiv.zip", "file.bin"]
    assert server.requests == 0


def test_a_large_download_must_be_allowed(server, workspace):
    with pytest.raises(FarhopError, match="max_download_gb=1"):
        fetch_files("set", server.url, HASHES, replace(workspace, max_download=100))
    assert not downloaded(workspace)


def test_a_mirror_replaces_downloads(server, workspace, tmp_path):
    workspace = replace(workspace, mirror=tmp_path / "mirror")
    with pytest.raises(FarhopError, match="mirror has no folder"):
        fetch_files("set", server.url, HASHES, workspace)
    (tmp_path / "mirror" / "set").mkdir(parents=True)
    with pytest.raises(FarhopError, match=r"set/file\.bin is missing"):
        fetch_files("set", server.url, HASHES, workspace)
    assert server.requests == 0
