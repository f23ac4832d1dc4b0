"""Typed graphs: their readers, features, index and relation subsets."""

import hashlib
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from helpers import (
    assert_close,
    compose,
    dense_operator,
    load,
    mag_relations,
    random_matrix,
    small_dataset,
    typed_dataset,
    write_csv,
    write_mag,
    years,
)

from farhop.data import FarhopError, Graph, import_dgl
from farhop.data.features.entity_embeddings import edge_scores, learn_embeddings
from farhop.data.features.fill_settings import EmbeddingSettings
from farhop.data.imports import import_ogb_nodes
from farhop.data.propagation import subgraph
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.relation_subsets import SubsetHops
from farhop.data.propagation.typed_adjacency import typed_adjacency

PAPERS, TYPED = small_dataset(), typed_dataset()
NODES, RELATIONS = mag_relations(PAPERS)
SCHEMA = TYPED.graph.schema
NAMES = [name for _, name, _ in RELATIONS]


@pytest.fixture
def mag(workspace, tmp_path):
    workspace = replace(workspace, mirror=tmp_path / "mirror")
    folder = write_mag(workspace.mirror, PAPERS)
    return folder, lambda *overrides: load(workspace, "dataset=ogbn-mag", *overrides)


def local_edges(graph, relation):
    starts = [graph.schema.node_spans[end].start for end in relation[::2]]
    return graph.edges[graph.schema.edge_spans[relation]] - starts


def test_mag_reads_as_ogbs_own_reader_does(mag):
    import_ogb_nodes()
    from ogb.io import read_graph_raw as ogb

    folder, read = mag
    (reference,) = ogb.read_csv_heterograph_raw(str(folder / "raw"), additional_node_files=["node_year"])
    splits = ogb.read_nodesplitidx_split_hetero(str(folder / "split/time"))
    for _ in range(2):  # The second load comes from the cache.
        loaded = read()
        assert loaded.graph.schema.nodes == reference["num_nodes_dict"]
        for relation, edges in reference["edge_index_dict"].items():
            assert np.array_equal(local_edges(loaded.graph, relation).T, edges)
        assert np.array_equal(loaded.features[:300], reference["node_feat_dict"]["paper"])
        assert np.array_equal(loaded.labels[:300], ogb.read_node_label_hetero(str(folder / "raw"))["paper"][:, 0])
        assert np.array_equal(loaded.times("")[:300], reference["node_year"]["paper"][:, 0])
        assert np.isnan(loaded.times("")[300:]).all()
        assert [ids.tolist() for ids in (loaded.train, loaded.valid, loaded.test)] == [
            each["paper"].tolist() for each in splits
        ]
        assert loaded.num_classes == 349


@pytest.mark.parametrize(
    ("file", "rows", "message"),
    [
        ("relations/author___writes___paper/edge.csv.gz", [[80, 0]] * 600, "names node 80, but ids run from 0 to 79"),
        ("relations/author___writes___paper/edge.csv.gz", [[0, 0]], "has 1 rows"),
        ("triplet-type-list.csv.gz", [["venue", "hosts", "paper"]], "node type venue"),
        ("triplet-type-list.csv.gz", [["author;writes;paper"]], "cannot be read"),
        ("nodetype-has-label.csv.gz", [["author", "paper"], ["True", "True"]], "one node type must have labels"),
        ("num-node-dict.csv.gz", [["paper"], ["many"]], "many"),
        ("node-label/paper/node-label.csv.gz", [349] * 300, "classes run from 0 to 348"),
    ],
)
def test_a_damaged_mag_file_is_named(file, rows, message, mag):
    folder, read = mag
    write_csv(folder / "raw" / file, rows, "%s")
    with pytest.raises(FarhopError, match=f"{file}.*{message}"):
        read()


def test_acm(workspace, mirror):
    workspace = replace(workspace, mirror=mirror)
    for labels in (20, 60):
        acm = load(workspace, "dataset=acm", f"dataset.labels_per_class={labels}")
        assert np.bincount(acm.labels[acm.train]).tolist() == [labels] * 3
    assert acm.graph.schema.nodes == {"paper": 4019, "author": 7167, "subject": 60}
    assert (list(acm.graph.schema.relations.values()), acm.features.shape[1]) == ([13407, 4019], 1902)
    for stem, digest in compose("dataset=acm")["dataset"]["sha256"].items():
        assert hashlib.sha256(next((mirror / "acm").glob(f"{stem}.*")).read_bytes()).hexdigest() == digest


def test_pubmed_and_arxiv_have_years_and_dblp_titles(workspace, mirror):
    workspace = replace(workspace, mirror=mirror)
    times = load(workspace, "dataset=pubmed").times("")
    assert [np.count_nonzero(times == year) for year in (1964, 1972, 1973, 2004, 2010)] == [2, 0, 3, 1200, 2]
    assert np.count_nonzero(load(workspace, "dataset=ogbn-arxiv").times("") == 2018) == 29_799
    assert load(workspace, "dataset=dblp").texts("")[2] == "Word sense disambiguation in queries."


def test_a_heterograph_merges_as_dgl_merges_it():
    dgl = import_dgl()
    hetero = dgl.heterograph({key: tuple(edges.T.copy()) for key, edges in RELATIONS.items()}, NODES)
    graph, merged = Graph.from_heterograph(hetero, "author"), dgl.to_homogeneous(hetero)
    assert np.array_equal(graph.edges.T, torch.stack(merged.edges()))
    assert np.array_equal(graph.schema.types_of(np.arange(graph.num_nodes)), merged.ndata[dgl.NTYPE])
    assert Graph.from_heterograph(hetero, "paper").key == TYPED.graph.key


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph.typed({"a": 2}, {("a", "r", "b"): np.zeros((1, 2), int)}), "unknown node type b"),
        (lambda: Graph.typed({"a": 2, "b": 9}, {("a", "r", "b"): np.array([[2, 0]])}), "a column of r names node 2"),
        (lambda: replace(TYPED, labels=np.zeros(TYPED.graph.num_nodes)), "Only the first node type"),
    ],
)
def test_mistakes_in_a_typed_graph(build, message):
    with pytest.raises(FarhopError, match=message):
        build()


def test_the_index_has_each_relation_both_ways_and_one_loop(workspace):
    expected = {(node, node, 0) for node in range(TYPED.graph.num_nodes)}
    for number, span in enumerate(SCHEMA.edge_spans.values()):
        for source, target in TYPED.graph.edges[span].tolist():
            expected |= (
                {(source, target, 2 * number + 1), (target, source, 2 * number + 2)} if source != target else set()
            )
    index = typed_adjacency(TYPED.graph, workspace)
    assert sorted(zip(index.sources, index.targets(), index.relations, strict=True)) == sorted(expected)


def test_a_subgraph_keeps_its_types(workspace):
    nodes = np.flatnonzero(np.arange(TYPED.graph.num_nodes) % 3)
    part = subgraph.induced(TYPED.graph, nodes, workspace.cache)
    assert np.array_equal(part.schema.types_of(np.arange(len(nodes))), SCHEMA.types_of(nodes))
    for relation, span in SCHEMA.edge_spans.items():
        edges = TYPED.graph.edges[span]
        assert np.array_equal(nodes[part.edges[part.schema.edge_spans[relation]]], edges[(edges % 3).all(axis=1)])


def test_types_without_features_take_their_neighbours_mean_in_turn(mag):
    loaded = mag[1]()
    rows = {name: loaded.features[span] for name, span in loaded.graph.schema.node_spans.items()}
    writes, affiliated = RELATIONS["author", "writes", "paper"], RELATIONS["author", "affiliated_with", "institution"]
    assert_close(rows["author"][7], PAPERS.features[writes[writes[:, 0] == 7, 1]].mean(axis=0))
    assert_close(rows["institution"][2], rows["author"][affiliated[affiliated[:, 1] == 2, 0]].mean(axis=0))
    assert loaded.derived_types == ["author", "field_of_study", "institution"]


def test_a_users_features_are_taken_and_narrower_ones_widened(mag, tmp_path):
    np.save(tmp_path / "author.npy", authors := random_matrix(80, 16))
    np.save(tmp_path / "institution.npy", random_matrix(5, 16))
    setting = f"dataset.fill.folder='{tmp_path}'"
    for content, message in [
        (None, "either field_of_study.npy or"),
        (print, "damaged"),
        (torch.ones(3, 2), "12 nodes"),
    ]:
        if content is not None:
            torch.save(content, tmp_path / "field_of_study.pt")
        with pytest.raises(FarhopError, match=message):
            mag[1](setting)
    torch.save(torch.ones(12, 16), tmp_path / "field_of_study.pt")
    loaded = mag[1](setting)
    assert np.array_equal(loaded.features[300:380], authors)
    widening = np.linalg.lstsq(PAPERS.features, loaded.features[:300])[0]
    assert_close(PAPERS.features @ widening, loaded.features[:300])
    assert (widening.shape, 0.4 < np.abs(widening).max() <= 0.5, loaded.derived_types) == ((8, 16), True, [])


@pytest.mark.parametrize("tails", [True, False])
def test_edge_scores_follow_their_formulas(tails):
    heads, relations, ends = (torch.from_numpy(random_matrix(6, 8, seed)) for seed in range(3))
    h, r, t = (torch.complex(*each.chunk(2, dim=1)) for each in (heads, relations, ends))
    formulas = {"complex": (h * r * t.conj()).sum(dim=1).real, "transe": 10 - (heads + relations - ends).norm(dim=1)}
    known, other = (heads, ends) if tails else (ends, heads)
    for scoring, expected in formulas.items():
        true, false = edge_scores(scoring, known, relations, other, other, tails, 10)
        assert_close(true, expected)
        assert_close(false.diagonal(), expected)


@pytest.mark.parametrize("scoring", ["complex", "transe"])
def test_embeddings_rank_true_edges_first_and_repeat(scoring):
    settings = EmbeddingSettings(width=32, steps=300, batch_size=200, negatives=50, margin=4)
    nodes, relations = learn_embeddings(TYPED.graph, scoring, settings)
    authors, papers = TYPED.graph.edges[SCHEMA.edge_spans["author", "writes", "paper"]].T
    true, false = edge_scores(scoring, nodes[authors], relations[[1]], nodes[papers], nodes[:300], True, 10)
    assert (true[:, None] > false).float().mean() > 0.85
    assert torch.equal(nodes, learn_embeddings(TYPED.graph, scoring, settings)[0])


@pytest.mark.parametrize("operator", ["mean", "gcn"])
def test_every_subsets_hops_are_right_and_equal_ones_are_stored_once(operator, workspace):
    subsets = [subset for size in (1, 2, 3, 4) for subset in combinations(NAMES, size)]
    plan = SubsetHops(TYPED.graph, subsets, operator_named(operator), 2, TYPED.features, np.arange(300), workspace)
    hops = plan.up_to(2)
    for index, subset in enumerate(subsets):
        edges = [TYPED.graph.edges[span] for key, span in SCHEMA.edge_spans.items() if key[1] in subset]
        step = dense_operator(Graph(np.concatenate(edges), TYPED.graph.num_nodes, undirected=True), operator)
        for hop in range(3):
            assert_close(hops[hop * len(subsets) + index], (np.linalg.matrix_power(step, hop) @ TYPED.features)[:300])
    # Hop 0, then 8 choices among the papers' relations, 4 of which differ again once affiliations are in reach.
    assert len(workspace.cache.names("hops-")) == {"mean": 1 + 8 + 12, "gcn": 1 + 12 + 12}[operator]
    assert (len(workspace.cache.names("index-")), plan.disk_bytes(2)) == (12, 0)


def test_years_are_read_only_when_asked_for(mag):
    folder, read = mag
    assert np.array_equal(read().times("")[:300], years(300))
    (folder / "raw/node-feat/paper/node_year.csv.gz").unlink()
    loaded = read()
    with pytest.raises(FarhopError, match=r"node_year\.csv\.gz is missing"):
        loaded.times("")
