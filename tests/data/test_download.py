import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import small_dataset, write_ogb

from farhop.data import FarhopError
from farhop.data.download import fetch_archive, fetch_files
from farhop.data.loaders import ogb

CONTENT = b"published bytes" * 1000
HASHES = {"file.bin": hashlib.sha256(CONTENT).hexdigest()}


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        self.server.requests += 1
        outputfile.write(source.read(self.server.cut_after))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    (served := tmp_path / "served").mkdir()
    (served / "file.bin").write_bytes(CONTENT)
    write_ogb(served, "ogbn-arxiv", small_dataset()).rename(served / "arxiv")
    shutil.make_archive(served / "arxiv", "zip", served, "arxiv")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        server.folder, server.url = served, f"http://127.0.0.1:{server.server_port}"
        server.requests, server.cut_after = 0, -1
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def downloaded(workspace):
    return [path.name for path in workspace.cache.downloads.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_its_size_is_stated(server, workspace, capsys):
    for _ in range(2):
        assert (fetch_files("set", server.url, HASHES, workspace) / "file.bin").read_bytes() == CONTENT
    assert server.requests == 1
    assert "file.bin (0.0 MiB)" in capsys.readouterr().err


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


def test_a_broken_connection_can_be_retried(server, workspace):
    server.cut_after = 500
    with pytest.raises(FarhopError, match="Try again"):
        fetch_archive("ogbn_arxiv", f"{server.url}/arxiv.zip", workspace)
    assert not downloaded(workspace)
    server.cut_after = -1
    assert (fetch_archive("ogbn_arxiv", f"{server.url}/arxiv.zip", workspace) / "raw").is_dir()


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
