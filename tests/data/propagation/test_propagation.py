from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_close, dense_operator, messy_graph, random_matrix

from farhop.data import Graph, import_dgl
from farhop.data.cache import Cache
from farhop.data.loaders.synthetic import Communities
from farhop.data.propagation import adjacency, propagator, sparse_hop
from farhop.data.propagation.adjacency import Adjacency, Structure, build_adjacency
from farhop.data.propagation.feature_hops import FeatureHops
from farhop.data.propagation.operators import OPERATORS, operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.smoothing_limit import smoothing_limit
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.data.propagation.spreading import spread


def one_hop(graph, name, x, workspace, exponent=None):
    hop = Propagator(graph, operator_named(name, exponent), workspace).hop
    return hop.step(hop.load(x))


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("exponent", [None, 0.3])
@pytest.mark.parametrize("name", OPERATORS)
def test_a_hop_follows_the_operators_definition(name, exponent, undirected, workspace):
    graph, x = replace(messy_graph(), undirected=undirected), random_matrix(60, 7)
    assert_close(one_hop(graph, name, x, workspace, exponent), dense_operator(graph, name, exponent) @ x)


def test_hops_agree_with_dgl(workspace):
    dgl, graph, x = import_dgl(), messy_graph(), random_matrix(60, 7)
    stored = dgl.graph(tuple(torch.from_numpy(graph.edges.T.astype(np.int64))), num_nodes=60)
    for name, reference in [("mean", stored), ("mean_reversed", dgl.add_reverse_edges(stored, exclude_self=False))]:
        reference.ndata["x"] = torch.from_numpy(x)
        reference.update_all(dgl.function.copy_u("x", "m"), dgl.function.mean("m", "y"))
        assert_close(one_hop(graph, name, x, workspace), reference.ndata["y"])
    simple = dgl.add_self_loop(dgl.remove_self_loop(dgl.to_bidirected(stored)))
    convolution = dgl.nn.GraphConv(7, 7, weight=False, bias=False)
    assert_close(one_hop(graph, "gcn", x, workspace), convolution(simple, torch.from_numpy(x)))


def test_a_graph_without_edges_gives_zeros(workspace, capsys):
    graph = Graph(np.empty((0, 2), int), 5)
    assert not one_hop(graph, "mean", random_matrix(5, 3), workspace).any()
    assert "5 of 5 nodes have no incoming edge" in capsys.readouterr().err
    assert_close(one_hop(graph, "gcn", random_matrix(5, 3), workspace), random_matrix(5, 3))


@pytest.mark.parametrize("edges", ["stored", "reversed", "symmetric"])
def test_the_index_is_the_same_when_built_in_many_passes(edges, workspace, tmp_path, monkeypatch):
    graph, structure = messy_graph(), Structure(edges, self_loops=True)
    whole = build_adjacency(graph, structure, workspace)
    monkeypatch.setattr(adjacency, "EDGES_AT_ONCE", 7)
    pieced = build_adjacency(graph, structure, replace(workspace, cache=Cache(tmp_path / "other"), memory=600))
    assert np.array_equal(whole.offsets, pieced.offsets)
    assert np.array_equal(whole.sources, pieced.sources)
    assert (whole.offsets.dtype, whole.sources.dtype) == (np.int64, np.int32)


def test_pieces_and_selected_rows_equal_the_whole(workspace, monkeypatch):
    graph, x, rows = messy_graph(), random_matrix(60, 7), np.array([59, 3, 4, 20])
    expected = dense_operator(graph, "dad") @ x
    monkeypatch.setattr(sparse_hop, "ARCS_AT_ONCE", 4)
    monkeypatch.setattr(sparse_hop, "SELECTED_ROWS_AT_ONCE", 3)
    hop = Propagator(graph, operator_named("dad"), workspace).hop
    assert_close(torch.cat(list(hop.pieces(hop.load(x)))), expected)
    assert_close(torch.cat(list(hop.pieces(hop.load(x), rows))), expected[rows])


def test_arcs_beyond_two_to_the_31_are_read(tmp_path):
    # A sparse file: only its last bytes take space. The rows begin where 32-bit offsets end.
    first = 2**31 + 5
    sources = np.memmap(tmp_path / "sources", np.int32, "w+", shape=first + 3)
    sources[first:] = [1, 2, 0]
    hop = SparseHop(Adjacency(first + np.array([0, 2, 2, 3]), sources), exponent=0)
    x = np.array([[1], [2], [4]], np.float32)
    assert hop.step(hop.load(x)).ravel().tolist() == [3, 0, 1]
    assert torch.cat(list(hop.pieces(hop.load(x), np.array([2, 0])))).ravel().tolist() == [1, 3]


def test_smoothing_limit_is_what_many_hops_reach(workspace):
    graph, x = messy_graph(edges=50), random_matrix(60, 3)
    for name in ("gcn", "da_loops"):
        expected = np.linalg.matrix_power(dense_operator(graph, name), 20_000) @ x
        walk = Propagator(graph, operator_named(name), workspace)
        assert_close(smoothing_limit(walk, x), expected)
        assert_close(smoothing_limit(walk, x, np.array([2, 58])), expected[[2, 58]])


@pytest.mark.parametrize("memory", [2**30, 8000])
def test_spreading_follows_its_definition(memory, workspace):
    graph, nodes, start = messy_graph(), torch.tensor([1, 5, 9]), torch.from_numpy(random_matrix(3, 5))
    walk = Propagator(graph, operator_named("ad"), replace(workspace, memory=memory))
    initial = np.zeros((60, 5))
    initial[nodes] = start
    clipped = fixed = initial
    for _ in range(6):
        clipped = np.clip(0.8 * dense_operator(graph, "ad") @ clipped + 0.2 * initial, 0, 1)
        fixed = 0.8 * dense_operator(graph, "ad") @ fixed + 0.2 * initial
        fixed[nodes] = start
    assert_close(spread(walk, start, 0.8, 6, clip=(0, 1), nodes=nodes), clipped)
    assert_close(spread(walk, start, 0.8, 6, fixed=nodes, nodes=nodes, wanted=torch.tensor([5, 8])), fixed[[5, 8]])


class TestOrdering:
    NODES = 60_000

    @pytest.fixture(autouse=True)
    def small_graphs_count(self, monkeypatch):
        monkeypatch.setattr(propagator, "ORDER_FROM_NODES", 1000)

    def walk(self, workspace, within, work):
        edges = np.concatenate(list(Communities(self.NODES, 200, 4, seed=0).edges(8 * self.NODES, within)))
        return Propagator(Graph(edges, self.NODES), operator_named("gcn"), workspace, planned_work=work)

    @pytest.mark.parametrize(("rows", "memory"), [(None, 2**30), (np.arange(5, 900, 3), 2**30), (None, 10 * 2**20)])
    def test_it_changes_no_bit(self, rows, memory, workspace, tmp_path):
        x = random_matrix(self.NODES, 24)
        plain = self.walk(replace(workspace, cache=Cache(tmp_path / "plain")), within=0.9, work=0)
        ordered = self.walk(replace(workspace, memory=memory), within=0.9, work=10**6)
        assert plain.hop.position is None
        assert ordered.hop.position is not None
        for one, other in zip(*(FeatureHops(walk, x, rows).up_to(2) for walk in (plain, ordered)), strict=True):
            assert np.array_equal(one, other)

    def test_it_is_skipped_without_communities(self, workspace):
        assert self.walk(workspace, within=0.0, work=10**6).hop.position is None
