import numpy as np
import pytest
import torch
from helpers import assert_close, dense_operator, prepared, small_dataset

from farhop.data.propagation import sparse_hop
from farhop.data.propagation.adjacency import Adjacency
from farhop.runner.views import Perturbation, hops

DATASET = small_dataset(features=4)
NODES = torch.tensor([249, 3, 120, 3])


def view_of(*overrides):
    return prepared(DATASET, "features.scaling=none", *overrides).view


def hop_seen(view, hop, perturbation=None):
    """There are as many features as classes, so a hop can pass for logits."""
    torch.manual_seed(0)
    return view.logits(lambda hops, *_: hops[hop], NODES, perturbation)


@pytest.mark.parametrize("keep_whole", [True, False])
def test_a_batch_holds_the_right_rows(keep_whole, monkeypatch):
    monkeypatch.setattr(hops, "KEEP_WHOLE_BELOW_BYTES", 2**30 if keep_whole else 0)
    monkeypatch.setattr(hops, "KEEP_WHOLE_FROM_SHARE", 0.9)
    step, x = dense_operator(DATASET.graph, "gcn"), DATASET.features
    view = view_of("model.hops=2", "model.attention=smoothing")
    for hop, power in enumerate([0, 1, 2, 5000]):
        assert_close(hop_seen(view, hop), (np.linalg.matrix_power(step, power) @ x)[NODES])
    step = dense_operator(DATASET.graph, "gcn", exponent=0.3)
    view = view_of("model=gbp", "model.hops=1", "model.alpha=0.4", "model.exponent=0.3")
    for perturbation in (None, Perturbation("drop_edge", 0), Perturbation("drop_node", 0)):
        assert_close(hop_seen(view, 0, perturbation), (0.4 * x + 0.24 * step @ x)[NODES])


def test_drop_node_acts_before_propagation():
    torch.manual_seed(0)
    kept = Perturbation("drop_node", 0.5).row_scales(300).numpy()
    assert sorted(set(kept.ravel())) == [0, 2]
    expected = np.linalg.matrix_power(dense_operator(DATASET.graph, "gcn"), 2) @ (kept * DATASET.features)
    assert_close(hop_seen(view_of("model.hops=2"), 2, Perturbation("drop_node", 0.5)), expected[NODES])


@pytest.mark.parametrize("block_bytes", [2400, 0])
def test_a_weighted_sum_of_perturbed_hops_whole_and_in_column_blocks(block_bytes, monkeypatch):
    monkeypatch.setattr(sparse_hop, "CACHED_BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(sparse_hop, "NARROWEST_BLOCK", 2)
    torch.manual_seed(0)
    x, step = (
        Perturbation("drop_node", 0.5).row_scales(300).numpy() * DATASET.features,
        dense_operator(DATASET.graph, "gcn"),
    )
    view = view_of("model=gbp", "model.hops=2", "model.hop_weight=0.25", "model.exponent=0.5")
    assert_close(hop_seen(view, 0, Perturbation("drop_node", 0.5)), 0.25 * (x + step @ x + step @ step @ x)[NODES])


def test_drop_edge_keeps_loops_and_normalises_again_in_both_views():
    perturbation = Perturbation("drop_edge", 0.4)
    graphs, graph_view = [], view_of("model=gcn")
    torch.manual_seed(0)
    for noise in (perturbation, None):
        graph_view.logits(lambda graph, x, rows: graphs.append(graph) or x[rows], NODES, noise)
    thinned, whole = graphs
    assert (thinned.num_edges() - 300) / (whole.num_edges() - 300) == pytest.approx(0.6, abs=0.05)
    assert thinned.has_edges_between(range(300), range(300)).all()

    matrix = np.zeros((300, 300))
    matrix[thinned.edges()[1], thinned.edges()[0]] = 1
    step = matrix / np.sqrt(matrix.sum(1, keepdims=True) * matrix.sum(0))
    assert_close(hop_seen(view_of("model.hops=1"), 1, perturbation), (step @ DATASET.features)[NODES])


def test_keeping_arcs_copes_with_empty_rows():
    kept = Adjacency(np.array([0, 2, 2, 3]), np.array([1, 2, 0])).keep(np.array([False, True, False]))
    assert (kept.offsets.tolist(), kept.sources.tolist()) == ([0, 1, 1, 1], [2])
