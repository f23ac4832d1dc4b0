import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_close, dense_operator, messy_graph, random_matrix

from farhop.data import FarhopError
from farhop.data.cache import Cache
from farhop.data.features.scaling import scaled
from farhop.data.propagation.feature_hops import FeatureHops
from farhop.data.propagation.label_hops import LabelHops, Labels
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.sparse_hop import SparseHop

GRAPH, X, ROWS = messy_graph(), random_matrix(60, 10), np.array([0, 7, 31, 59])
ROOMY, TIGHT = 2**30, 4200


def hops(workspace, depth, rows=None, graph=GRAPH, x=X, name="gcn"):
    return FeatureHops(Propagator(graph, operator_named(name), workspace), x, rows).up_to(depth)


def powers(depth, name="gcn", x=X):
    return np.stack([np.linalg.matrix_power(dense_operator(GRAPH, name), hop) @ x for hop in range(depth + 1)])


@pytest.fixture
def columns_done(monkeypatch):
    """The width of every block that has been propagated. Set `.limit` to interrupt after that many columns."""

    class Widths(list):
        limit = np.inf

    widths, original = Widths(), SparseHop._scaled

    def counted(self, x):
        if sum(widths) >= widths.limit:
            raise KeyboardInterrupt
        widths.append(x.shape[1])
        return original(self, x)

    monkeypatch.setattr(SparseHop, "_scaled", counted)
    return widths


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("rows", [None, ROWS])
@pytest.mark.parametrize("memory", [ROOMY, TIGHT])
def test_hops_are_powers_of_the_operator(memory, rows, dtype, workspace, columns_done):
    stored = hops(replace(workspace, memory=memory, hop_dtype=dtype), 3, rows)
    expected = powers(3) if rows is None else powers(3)[:, rows]
    assert_close(np.stack(stored), expected, 1e-5 if dtype == "float32" else 1e-3)
    assert {hop.dtype.name for hop in stored} == {dtype}
    assert (max(columns_done) < 10) == (memory == TIGHT)
    assert not [name for name in workspace.cache.names() if "frontier" in name or "partial" in name]


def test_depths_share_their_hops(workspace, columns_done):
    hops(workspace, 3)
    hops(workspace, 2)
    assert sum(columns_done) == 30
    assert_close(np.stack(hops(workspace, 5)), powers(5))
    assert sum(columns_done) == 50


def test_a_deeper_run_on_selected_rows_is_right(workspace):
    hops(workspace, 2, ROWS)
    assert_close(np.stack(hops(workspace, 4, ROWS)), powers(4)[:, ROWS])


def test_any_change_misses_the_cache(workspace):
    hops(workspace, 1)
    edited = X.copy()
    edited[3, 3] += 1
    assert_close(hops(workspace, 1, x=edited)[1], powers(1, x=edited)[1])
    assert_close(hops(workspace, 1, name="da")[1], powers(1, "da")[1])
    other = messy_graph(seed=1)
    assert_close(hops(workspace, 1, graph=other)[1], dense_operator(other, "gcn") @ X)


def test_jobs_that_start_together_compute_each_hop_once(workspace, columns_done):
    with ThreadPoolExecutor(4) as jobs:
        for stored in jobs.map(lambda _: hops(workspace, 3), range(4)):
            assert_close(np.stack(stored), powers(3))
    assert sum(columns_done) == 30


@pytest.mark.parametrize("rows", [None, ROWS])
@pytest.mark.parametrize("memory", [ROOMY, TIGHT])
def test_preparing_goes_on_from_the_last_whole_hop(memory, rows, workspace, columns_done):
    workspace = replace(workspace, memory=memory)
    columns_done.limit = 20 if memory == ROOMY else 22
    with pytest.raises(KeyboardInterrupt):
        hops(workspace, 5, rows)
    columns_done.limit = np.inf
    columns_done.clear()
    assert_close(np.stack(hops(workspace, 5, rows)), powers(5) if rows is None else powers(5)[:, rows])
    assert sum(columns_done) == 30


def test_a_failed_write_is_explained_and_leaves_nothing(workspace):
    hops(workspace, 1)
    before, limits = workspace.cache.names(), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(FarhopError, match="No room for hop 2"):
            hops(workspace, 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert workspace.cache.names() == before
    assert_close(np.stack(hops(workspace, 2)), powers(2))


def test_a_moved_cache_is_used_and_a_file_cut_short_is_rebuilt(workspace, tmp_path, columns_done):
    hops(workspace, 3)
    shutil.move(workspace.cache.root, tmp_path / "elsewhere")
    moved = replace(workspace, cache=Cache(tmp_path / "elsewhere"))
    hops(moved, 3)
    assert sum(columns_done) == 30
    (cut,) = moved.cache.root.rglob("hops-*.2/rows.npy")
    cut.write_bytes(cut.read_bytes()[:500])
    assert_close(np.stack(hops(moved, 3)), powers(3))


def test_refusals_give_the_numbers(workspace, monkeypatch):
    with pytest.raises(FarhopError, match=r"60 nodes needs at least .* the budget is .* memory_gb"):
        hops(replace(workspace, memory=1000), 2)
    with pytest.raises(FarhopError, match="beyond 65504"):
        hops(replace(workspace, hop_dtype="float16"), 1, x=X * 1e6)
    monkeypatch.setattr(Cache, "free_space", lambda _: 100)
    with pytest.raises(FarhopError, match=r"needs .* of disk, and .* has .* free"):
        hops(workspace, 2)


LABELS = Labels.one_hot(torch.arange(0, 40, 2), torch.arange(20) % 5, 5)


def label_hops(workspace, labels=LABELS, kept=(1, 2, 4), rows=None, folds=1):
    walk = Propagator(GRAPH, operator_named("da_loops"), workspace)
    return np.stack(LabelHops(walk, kept, rows, folds).cached(labels))


def label_matrix(labels):
    matrix = np.zeros((60, 5))
    matrix[labels.nodes] = labels.rows
    return matrix


@pytest.mark.parametrize(("rows", "memory"), [(None, ROOMY), (ROWS, ROOMY), (ROWS, TIGHT), (None, 10_000)])
def test_label_hops_are_powers_of_the_operator(rows, memory, workspace):
    labels = LABELS.plus(Labels(torch.tensor([41, 59]), torch.rand(2, 5).softmax(1)))
    label_hops(workspace, rows=rows)  # Other labels must not be served from the cache.
    expected = powers(4, "da_loops", label_matrix(labels))[[1, 2, 4]]
    actual = label_hops(replace(workspace, memory=memory), labels, rows=rows)
    assert_close(actual, expected if rows is None else expected[:, rows])


@pytest.mark.parametrize("folds", [3, 20])
def test_cross_fitting_hides_a_nodes_own_label_exactly(folds, workspace):
    before = label_hops(workspace, folds=folds)
    for index in (0, 2, 11):
        rows = LABELS.rows.clone()
        rows[index] = rows[index].roll(1)
        after = label_hops(workspace, Labels(LABELS.nodes, rows), folds=folds)
        assert np.array_equal(before[:, 2 * index], after[:, 2 * index])
        assert not np.array_equal(before, after)
    assert_close(before[:, 1::2], label_hops(workspace)[:, 1::2])
    assert_close(label_hops(workspace, rows=ROWS, folds=folds), before[:, ROWS])


def test_leave_one_out_is_the_rest_scaled_up(workspace):
    others = label_matrix(LABELS)
    others[4] = 0
    assert_close(label_hops(workspace, kept=[2], folds=20)[0, 4], powers(2, "da_loops", others)[2, 4] * 20 / 19)


def test_scaling(workspace):
    x = np.array([[3, -4, 1], [0, 0, 1], [0, 0, 1]], np.float32)
    x[:, 2] = 0
    assert_close(scaled(x, "l1", workspace), [[3 / 7, -4 / 7, 0], [0, 0, 0], [0, 0, 0]])
    assert_close(scaled(x, "l2", workspace), [[0.6, -0.8, 0], [0, 0, 0], [0, 0, 0]])
    standard = np.array(scaled(x, "standard", workspace))
    assert_close([standard.mean(axis=0), standard.std(axis=0)], [[0, 0, 0], [1, 1, 0]])


def test_an_entry_cut_off_by_a_kill_is_never_read(workspace):
    script = f"""
import os, pathlib, numpy
from farhop.data.cache import Cache
def build(entry):
    entry.save("first", numpy.zeros(3))
    os.kill(os.getpid(), 9)
Cache(pathlib.Path({str(workspace.cache.root)!r})).fetch("entry", "", build)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert [entry.description for entry in workspace.cache.listing()] == ["unfinished"]
    assert list(workspace.cache.fetch("entry", "", lambda entry: entry.save("second", np.ones(3)))) == ["second"]
    assert workspace.cache.names() == ["entry"]


def test_a_frontier_lost_in_a_power_cut_is_not_resumed_from(workspace, columns_done):
    columns_done.limit = 20
    with pytest.raises(KeyboardInterrupt):
        hops(workspace, 4, ROWS)
    (frontier,) = workspace.cache.root.rglob("*frontier*/0.npy")
    frontier.write_bytes(frontier.read_bytes()[:-1000] + bytes(1000))
    columns_done.limit = np.inf
    assert_close(np.stack(hops(workspace, 4, ROWS)), powers(4)[:, ROWS])


def test_labels_go_on_from_the_last_whole_block_of_classes(workspace, columns_done):
    workspace = replace(workspace, memory=TIGHT)
    columns_done.limit = 14  # Three of five classes are through their four hops.
    with pytest.raises(KeyboardInterrupt):
        label_hops(workspace, rows=ROWS)
    columns_done.limit = np.inf
    columns_done.clear()
    assert_close(label_hops(workspace, rows=ROWS), powers(4, "da_loops", label_matrix(LABELS))[[1, 2, 4]][:, ROWS])
    assert sum(columns_done) == 8
    assert len(workspace.cache.names("labels")) == 1
