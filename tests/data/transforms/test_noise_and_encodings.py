"""The built-in transforms and PyG's, on generated graphs."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_close, dense_operator, messy_graph, multilabel_dataset, small_dataset, typed_dataset

from farhop.data import FarhopError, Graph
from farhop.data.graph import Sight
from farhop.data.transforms.encodings import laplacian, random_walk, return_chances
from farhop.data.transforms.noise import edge_noise, feature_noise, label_noise
from farhop.data.transforms.pyg import through_pyg

DATASET = small_dataset()
RING = np.c_[0:300, (np.arange(300) + 1) % 300]


def edge_set(dataset):
    return set(map(tuple, dataset.graph.edges.tolist()))


@pytest.mark.parametrize(("mode", "kept", "rows"), [("rewire", 420, 600), ("add", 600, 780), ("remove", 420, 420)])
def test_edge_noise_moves_an_edge_with_its_reverse_and_its_weight(workspace, mode, kept, rows):
    weights = np.tile(np.arange(300.0), 2)
    ring = replace(DATASET, graph=Graph(np.r_[RING, RING[:, ::-1]], 300, weights=weights, times=weights))
    ring = replace(ring, graph=replace(ring.graph, attributes=np.c_[weights, -weights]))
    noisy = edge_noise(ring, 0, workspace, 0.3, mode)
    graph = noisy.graph
    assert graph.num_edges == rows
    assert np.array_equal(graph.attributes, np.c_[graph.weights, -graph.weights])
    assert kept <= len(edge_set(noisy) & edge_set(ring)) <= kept + 4  # A new edge may meet an old one.
    weighted = set(zip(*graph.edges.T, graph.weights, graph.times, strict=True))
    assert weighted == {(target, source, *rest) for source, target, *rest in weighted}
    assert (graph.edges[:, 0] != graph.edges[:, 1]).all()


def test_less_noise_is_part_of_more_and_seeds_differ(workspace):
    def new(seed, share):
        return edge_set(edge_noise(DATASET, seed, workspace, share, "rewire")) - edge_set(DATASET)

    assert set() == new(0, 0) < new(0, 0.2) < new(0, 0.4)
    assert len(new(0, 0.2) & new(1, 0.2)) < 5
    less, more = (label_noise(DATASET, 0, share).labels for share in (0.2, 0.4))
    assert (less == more)[less != DATASET.labels].all()


@pytest.mark.parametrize("mode", ["rewire", "add", "remove"])
def test_edge_noise_keeps_to_types_and_to_separate_graphs(workspace, mode):
    typed = typed_dataset()
    graph = edge_noise(typed, 0, workspace, 0.5, mode).graph
    names = np.array(list(graph.schema.nodes))
    assert sum(graph.schema.relations.values()) == graph.num_edges
    assert graph.key != typed.graph.key
    for (source, _, target), span in graph.schema.edge_spans.items():
        assert (names[graph.schema.types_of(graph.edges[span])] == [source, target]).all()

    ids = np.arange(300) % 10
    several = replace(DATASET, graph=Graph(np.c_[0:290, 10:300], 300), graph_ids=ids)
    ends = ids[edge_noise(several, 0, workspace, 0.5, mode).graph.edges]
    assert (ends[:, 0] == ends[:, 1]).all()


def test_label_noise_makes_exactly_that_share_of_training_and_validation_labels_wrong():
    is_wrong = label_noise(DATASET, 0, 0.3).labels != DATASET.labels
    assert (is_wrong[DATASET.train].sum(), is_wrong[DATASET.valid].sum(), is_wrong.sum()) == (30, 15, 45)


def test_numbers_and_rows_of_labels_come_from_the_same_part():
    numbers = replace(DATASET, labels=np.arange(300.0), num_classes=1, target_kind="number")
    noisy = label_noise(numbers, 0, 0.3).labels
    assert (noisy != numbers.labels).sum() == 45
    assert all(np.isin(noisy[part], part).all() for part in (numbers.train, numbers.valid, numbers.test))
    several = multilabel_dataset()
    changed = np.flatnonzero((label_noise(several, 0, 1).labels != several.labels).any(axis=1))
    assert len(changed) > 75
    assert changed.max() < several.test.min()


def test_feature_noise_has_its_deviation(workspace):
    first, second = (feature_noise(DATASET, seed, workspace, 0.5).features - DATASET.features for seed in (0, 1))
    assert abs(first.std() - 0.5) < 0.03
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1
    with pytest.raises(FarhopError, match="needs node features"):
        feature_noise(replace(DATASET, features=None), 0, workspace, 0.5)


def plain_return_chances(graph, steps):
    walk = dense_operator(graph, "da")
    return np.stack([np.linalg.matrix_power(walk, step + 1).diagonal() for step in range(steps)], axis=1)


def test_return_chances_are_exact_in_components_up_to_the_probes(workspace):
    one = messy_graph(100, 200)
    copies = Graph(np.concatenate([3 * one.edges + index for index in range(3)]), 300)
    assert_close(return_chances(copies, workspace, 6, probes=100), plain_return_chances(copies, 6))


def test_return_chances_are_unbiased_in_a_larger_component(workspace):
    errors = return_chances(DATASET.graph, workspace, 8, probes=100) - plain_return_chances(DATASET.graph, 8)
    assert 0 < np.abs(errors).mean() < 0.01
    assert abs(errors.mean()) < 0.002


def test_walks_in_a_sight_take_no_hidden_edge(workspace):
    seen = replace(DATASET.graph, edges=DATASET.graph.edges[(DATASET.graph.edges < 200).all(axis=1)])
    features = random_walk(DATASET, workspace, Sight(np.arange(200)), 4, 300).features
    assert_close(features, np.c_[DATASET.features, plain_return_chances(seen, 4)])


@pytest.mark.parametrize("width", [1, 5, 40])
def test_the_laplacians_columns_span_its_first_eigenvectors(workspace, width):
    adjacency = (dense_operator(DATASET.graph, "da") > 0).astype(float)
    regular = adjacency + adjacency.mean()
    scale = regular.sum(axis=1) ** -0.5
    vectors = np.linalg.eigh(np.eye(300) - scale[:, None] * regular * scale)[1][:, :width]
    columns = laplacian(replace(DATASET, features=None), workspace, width).features
    assert_close(columns @ columns.T, vectors @ vectors.T, 1e-3)


def test_pygs_encodings_join_the_features_and_its_weights_the_graph(workspace):
    transforms = pytest.importorskip("torch_geometric.transforms")
    ring = replace(DATASET, graph=Graph(RING, 300, undirected=True))
    walked = through_pyg(ring, transforms.AddRandomWalkPE(6))
    assert walked.graph is ring.graph
    assert_close(walked.features, random_walk(ring, workspace, None, 6, 300).features)

    weighted = replace(ring, graph=replace(ring.graph, weights=np.full(300, 2.0)))
    for dataset in (ring, weighted):
        graph = through_pyg(dataset, transforms.GDC(sparsification_kwargs={"method": "topk", "k": 5, "dim": 0})).graph
        assert graph.num_edges == 1500
        assert_close(np.bincount(graph.edges[:, 1], graph.weights), np.ones(300))
    assert through_pyg(weighted, transforms.AddSelfLoops()).graph.weights.tolist() == [2] * 600 + [1] * 300


def test_what_a_pyg_transform_cannot_do_is_refused():
    transforms = pytest.importorskip("torch_geometric.transforms")
    typed = typed_dataset()
    assert through_pyg(typed, transforms.NormalizeFeatures()).graph is typed.graph
    for dataset, transform, cause in [
        (typed, transforms.AddSelfLoops(), "types, dates or values"),
        (DATASET, transforms.VirtualNode(), "changes the nodes"),
        (DATASET, transforms.RandomNodeSplit(num_val=10, num_test=10, key=None), "neither features nor weights"),
    ]:
        with pytest.raises(FarhopError, match=cause):
            through_pyg(dataset, transform)
