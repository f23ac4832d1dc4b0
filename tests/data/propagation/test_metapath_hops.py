"""Means along metapaths, against dense products."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
import torch
from helpers import assert_close, messy_graph, random_matrix, typed_dataset

from farhop.data import Schema
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.metapath_hops import BYTES_PER_EDGE, MetapathHops
from farhop.data.typed_features import id_rows
from farhop.models.metapaths import metapath_inputs

GRAPH = typed_dataset(60).graph
WIDTHS = {"paper": 7, "author": 3}
INPUTS = metapath_inputs(replace(GRAPH.schema, widths=WIDTHS), 64, 3, 3, 4, id_width=5)


def plain_product(graph, path):
    schema, factors, start = graph.schema, [np.eye(graph.num_classified)], "paper"
    for relation, end in path:
        links, span = np.zeros((graph.num_nodes, graph.num_nodes)), schema.edge_spans[relation]
        for ends in (graph.edges[span].T, graph.edges[span].T[::-1]):
            np.add.at(links, tuple(ends), 1 if graph.weights is None else graph.weights[span])
        links = (links > 0 if graph.weights is None else links)[schema.node_spans[start], schema.node_spans[end]]
        factors.append(links / np.maximum(links.sum(axis=1, keepdims=True), 1e-30))
        start = end
    return reduce(np.matmul, factors)


@pytest.mark.parametrize("is_tight", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_every_paths_hop_is_the_product_of_its_steps(is_weighted, is_tight, workspace):
    graph = replace(GRAPH, weights=np.arange(GRAPH.num_edges) % 4 / 2) if is_weighted else GRAPH
    if is_tight:
        workspace = replace(workspace, memory=int((BYTES_PER_EDGE * graph.num_edges + 2000) / 0.6))
    hops, counts = MetapathHops(graph, workspace), graph.schema.nodes
    for path, width in zip(INPUTS.paths[1:], INPUTS.widths[1:], strict=True):
        end = path[-1].end
        values = random_matrix(counts[end], width) if end in WIDTHS else id_rows(np.arange(counts[end]), width)
        assert hops.disk_bytes(path, values) == 4 * 60 * width
        blocks = hops.features(path, values)
        assert_close(np.hstack(blocks), plain_product(graph, path) @ values)
        assert (len(blocks) > 1, hops.disk_bytes(path, values)) == (is_tight, 0)


@pytest.mark.parametrize("widest", [2, 16])
def test_label_hops_are_cross_fitted(widest, workspace, monkeypatch):
    monkeypatch.setattr("farhop.data.propagation.metapath_hops.WIDEST_LABEL_BLOCK", widest)
    nodes, hops = torch.arange(0, 60, 2), MetapathHops(GRAPH, workspace)
    labels = Labels.one_hot(nodes, nodes % 3, 3)
    known, folds = np.zeros((60, 3)), np.full(60, -1)
    known[nodes], folds[nodes] = labels.rows, np.random.default_rng(0).permutation(30) % 4
    weights = np.where(folds[:, None] < 0, 1, (folds[:, None] != folds) * 4 / 3)
    for path, hop in zip(INPUTS.labels, hops.cached_labels(INPUTS.labels, labels, 4), strict=True):
        assert_close(hop, plain_product(GRAPH, path) * weights @ known)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_directed_graphs_one_relation_follows_the_direction(direction, workspace):
    graph, path = messy_graph(), metapath_inputs(Schema.of_one_type(width=1), 2, 1, 0, 2).paths[1]
    links = np.zeros((60, 60), bool)
    links[tuple(graph.edges.T)] = True
    found = MetapathHops(graph, workspace, direction).links(path[0]).toarray()
    assert (found == (links.T if direction == "in" else links)).all()


def test_the_shortest_paths_are_taken_however_many_there_are():
    def ends(paths):
        return ["".join(step.end[0] for step in path) for path in paths]

    assert ends(INPUTS.paths[:10]) == ["", "a", "p", "f", "ai", "ap", "pa", "pp", "pf", "fp"]
    assert ends(INPUTS.labels[:5]) == ["p", "ap", "pp", "fp", "app"]
    many = Schema({"a": 1, "b": 1}, {("a", str(n), "b"): 1 for n in range(30)}, {"a": 2})
    inputs = metapath_inputs(many, 40, 1000, 1000, 2, id_width=0)
    assert (ends(inputs.paths), ends(inputs.labels)) == (["", *["ba"] * 39], ["ba"] * 40)


def test_id_rows_follow_from_the_key_alone_and_differ():
    rows = id_rows(np.arange(-10, 10), 128).toarray()
    assert np.linalg.matrix_rank(rows) == 20
    assert (id_rows(np.array([3, -10]), 128).toarray() == rows[[13, 0]]).all()
