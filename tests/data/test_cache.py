"""A damaged cache entry is noticed and rebuilt, and the cache keeps within its bound."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import outcomes, small_dataset, write_ogb

from farhop.data import FarhopError, cache

RUN = ("dataset=ogbn-arxiv", "~tuned", "mirror=mirror", "model.hops=2", "model.labels=published", "auto.tries=1")
RUN += ("+dataset.append=[diffusion]", "features.scaling=standard", "train.epochs=3")


def second_half_zeroed(data):
    return data[: len(data) // 2].ljust(len(data), b"\0")


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("hops-*/rows.npy", second_half_zeroed),
        ("*/*.npy", lambda data: data[:-1] + bytes([data[-1] ^ 1])),
        ("*/*.npy", lambda data: data[:20] + b"(" * 20 + data[40:]),
        ("*/*.npy", lambda data: b""),
        ("*/entry.json", second_half_zeroed),
        ("*/entry.json", lambda data: b"[]"),
    ],
)
def test_damage_changes_no_result(pattern, damage, farhop, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    whole = farhop(*RUN, "cache=cache")
    paths = list(tmp_path.glob(f"cache/derived-v1/{pattern}"))
    assert paths, whole.err
    for path in paths:
        before = path.stat()
        path.write_bytes(damage(path.read_bytes()))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert farhop("task=cache", "cache=cache").code == 0
    again = farhop(*RUN, "cache=cache")
    assert (again.code, outcomes(again.output)) == (0, outcomes(whole.output))
    assert "damaged" not in farhop(*RUN, "cache=cache").err


def test_an_entry_is_hashed_once_after_a_copy_and_not_otherwise(farhop, tmp_path, monkeypatch):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    farhop(*RUN, "cache=cache")
    shutil.copytree(tmp_path / "cache", tmp_path / "copy")
    hashed, check = [], cache._has_its_hash
    monkeypatch.setattr(cache, "_has_its_hash", lambda array: hashed.append(1) or check(array))
    for name, expected in [("cache", False), ("copy", True), ("copy", False)]:
        # As in a new process.
        cache._verdicts.clear()
        hashed.clear()
        assert "damaged" not in farhop(*RUN, f"cache={name}").err
        assert bool(hashed) == expected


def test_a_matrix_is_computed_only_if_it_is_missing_and_fits(workspace, monkeypatch):
    pieces = iter([np.ones((2, 3)), np.zeros((1, 3))])
    with monkeypatch.context() as patch:
        patch.setattr(cache.Cache, "free_space", lambda _: 35)
        with pytest.raises(FarhopError, match=r"Storing three rows needs .* of disk"):
            workspace.cache.fetch_rows("rows", "three rows", (3, 3), pieces)
    unused = iter([np.full((3, 3), 7)])
    for each in (pieces, unused):
        assert workspace.cache.fetch_rows("rows", "three rows", (3, 3), each)[:, 0].tolist() == [1, 1, 0]
    assert len(list(unused)) == 1


def store(job, *names):
    """1 MB each."""
    for name in names:
        job.fetch_rows(name, name, (1000, 250), iter([np.ones((1000, 250))]))
        time.sleep(0.01)


def test_the_entries_that_were_used_longest_ago_go_first(tmp_path):
    (download := tmp_path / "downloads/large").parent.mkdir()
    download.write_bytes(bytes(5_000_000))
    for name in "abcad":
        store(cache.Cache(tmp_path, 3_500_000), name)
    assert cache.Cache(tmp_path).names() == ["a", "c", "d"]
    assert download.exists()


def test_what_a_running_job_uses_stays_whatever_the_bound(tmp_path):
    store(cache.Cache(tmp_path), "other")
    script = "import pathlib; from farhop.data.cache import Cache; job = Cache(pathlib.Path()); print(job.has('other'))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", f"{script}; input()"], cwd=tmp_path, **pipes) as other:
        assert other.stdout.readline().strip() == b"True"
        store(job := cache.Cache(tmp_path, 1), "hops.1", "hops.2", "rows")
        assert job.names() == ["hops.1", "hops.2", "other", "rows"]
        other.kill()
    rows = np.asarray(job.read("rows")["rows"])[:5]
    del job
    store(job := cache.Cache(tmp_path, 1), "last")
    assert (job.names(), rows.sum()) == (["hops.1", "hops.2", "last", "rows"], 1250)
    del rows, job
    store(job := cache.Cache(tmp_path, 1), "alone")
    assert job.names() == ["alone"]


def test_the_automatic_bound_has_room_for_a_large_graph(tmp_path, monkeypatch):
    monkeypatch.setattr("farhop.data.eviction.AUTO_BYTES", 1000)
    for name in "abcdef":
        store(cache.Cache(tmp_path), name)
    assert cache.Cache(tmp_path).names() == list("cdef")


def test_a_job_larger_than_the_bound_gives_the_same_result(farhop, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    bounded, free = farhop(*RUN, "cache=small", "cache_gb=1e-9"), farhop(*RUN, "cache=large")
    assert (bounded.code, outcomes(bounded.output)) == (0, outcomes(free.output))


def test_passing_work_leaves_only_what_was_there_or_is_shared(tmp_path):
    from farhop.data.eviction import leaving_no_entries

    store(cache.Cache(tmp_path), "hops.1")
    (other := cache.Cache(tmp_path)).has("shared")
    with leaving_no_entries():
        store(job := cache.Cache(tmp_path), "hops.1", "hops.2", "new", "shared")
    assert job.names() == other.names() == ["hops.1", "shared"]
