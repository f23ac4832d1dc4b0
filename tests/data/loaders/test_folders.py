"""Users' folders in DGL's and OGB's layouts, and features in place of a dataset's own."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from helpers import EASY, assert_close, load, multilabel_dataset, random_matrix, small_dataset, write_ogb
from tables import write_rows

from farhop.data import FarhopError, Graph, import_dgl
from farhop.data.features.structural import HOPS, _signs, structural_features
from farhop.data.summary import summary


def write_dgl(folder, nodes, edges):
    """`nodes` and `edges` map each type to its rows."""
    meta = {"dataset_name": "mine", "node_data": [], "edge_data": []}
    for group, key, tables in [("node_data", "ntype", nodes), ("edge_data", "etype", edges)]:
        for index, (kind, rows) in enumerate(tables.items()):
            write_rows(folder / f"{key}{index}.csv", rows)
            meta[group].append({"file_name": f"{key}{index}.csv", key: kind if key == "ntype" else list(kind)})
    (folder / "meta.yaml").write_text(yaml.safe_dump(meta))
    return str(folder)


PAPERS = [
    ["node_id", "label", "feat", "train_mask", "val_mask", "test_mask"],
    [0, 1, "1,2", True, False, False],
    [1, 0, "3,400", False, True, False],
    [2, 1, "5,6", False, False, True],
]
CITES = [["src_id", "dst_id", "weight"], [0, 1, 0.5], [2, 1, 0.25]]


def test_a_csv_folder_is_read_as_dgl_reads_it(workspace, tmp_path):
    path = write_dgl(tmp_path, {"_V": PAPERS}, {("_V", "_E", "_V"): CITES})
    ours = load(workspace, "dataset=dgl_csv", path=path, scale_features=False)
    theirs = import_dgl().data.CSVDataset(path, verbose=False)[0]
    assert_close(ours.graph.weights, theirs.edata["weight"])
    assert (ours.graph.edges.T.tolist(), ours.graph.undirected) == ([ids.tolist() for ids in theirs.edges()], False)
    assert_close(ours.features, theirs.ndata["feat"])
    assert_close(ours.labels, theirs.ndata["label"])
    assert (ours.train.tolist(), ours.valid.tolist(), ours.test.tolist()) == ([0], [1], [2])


@pytest.mark.full
def test_a_typed_csv_folder_trains_and_predicts_a_grown_one(workspace, tmp_path, farhop):
    authors, writes = [["node_id"], ["ada"], ["0"]], [["src_id", "dst_id"], ["ada", 0], ["ada", 2], ["0", 1]]
    edges = {("author", "writes", "paper"): writes, ("paper", "cites", "paper"): CITES}
    papers = [*PAPERS, [3, 0, "7,8", True, False, False]]
    dataset = load(
        workspace, "dataset=dgl_csv", path=write_dgl(tmp_path / "a", {"author": authors, "paper": papers}, edges)
    )
    assert dataset.graph.schema.nodes == {"paper": 4, "author": 2}
    assert dataset.graph.edges.tolist() == [[4, 0], [4, 2], [5, 1], [0, 1], [2, 1]]
    assert_close(dataset.features[4:], np.stack([dataset.features[[0, 2]].mean(axis=0), dataset.features[1]]))

    run = farhop("dataset=dgl_csv", "dataset.path=a", "model=hgt", "train.epochs=1").folder
    write_dgl(tmp_path / "b", {"paper": [*papers, ["new", "", "1,1", "", "", ""]], "author": authors}, edges)
    predicted = farhop("task=predict", f"checkpoint={run}", "dataset=dgl_csv", "dataset.path=b").out.strip()
    assert [line.split(",")[0] for line in (tmp_path / predicted).read_text().split()[1:]] == [*"0123", "new"]


def test_a_csv_folder_of_several_graphs(workspace, tmp_path):
    nodes = [["graph_id", "node_id", "label"], [5, 0, "x"], [5, 1, "y"], [8, 0, "y"], [8, 1, "x"]]
    edges = {("_V", "_E", "_V"): [["graph_id", "src_id", "dst_id"], [8, 1, 0]]}
    dataset = load(workspace, "dataset=dgl_csv", path=write_dgl(tmp_path, {"_V": nodes}, edges))
    assert (dataset.node_ids, dataset.graph_ids.tolist()) == (["5/0", "5/1", "8/0", "8/1"], [0, 0, 1, 1])
    assert (dataset.graph.edges.tolist(), dataset.features) == ([[3, 2]], None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("file_name: ntype0.csv", "file_name: gone.csv", "gone.csv is no file. Check meta.yaml"),
        ("ntype: _V", "ntype: paper", "has no node_data for _V"),
        ("dataset_name", "version: 2.0.0\ndataset_name", "meta.yaml, at version"),
        ("dataset_name", "[", "meta.yaml is not YAML"),
    ],
)
def test_a_bad_meta_file_is_named(old, new, message, workspace, tmp_path):
    path = write_dgl(tmp_path, {"_V": PAPERS}, {("_V", "_E", "_V"): CITES})
    (tmp_path / "meta.yaml").write_text((tmp_path / "meta.yaml").read_text().replace(old, new))
    with pytest.raises(FarhopError, match=message):
        load(workspace, "dataset=dgl_csv", path=path)


@pytest.mark.parametrize("layout", ["ogbn-arxiv", "ogbn-papers100M", "ogbn-mag"])
def test_any_folder_in_an_ogb_layout(layout, workspace, tmp_path):
    folder = write_ogb(tmp_path, layout, small_dataset())
    known = load(replace(workspace, mirror=tmp_path), f"dataset={layout}")
    mine = load(workspace, "dataset=ogb_folder", path=str(folder.rename(tmp_path / "mine")))
    assert (mine.graph.key, mine.num_classes, mine.ogb_name) == (known.graph.key, 4, None)
    for name in ("features", "labels", "train", "valid", "test"):
        assert np.array_equal(getattr(mine, name), getattr(known, name))


def test_an_ogb_folder_with_several_labels_and_splits(workspace, tmp_path):
    dataset = multilabel_dataset()
    folder = write_ogb(tmp_path, "ogbn-arxiv", dataset)
    (folder / "split/other").mkdir()
    with pytest.raises(FarhopError, match=r"several splits: other, time. Choose one with dataset.split_name"):
        load(workspace, "dataset=ogb_folder", path=str(folder))
    mine = load(workspace, "dataset=ogb_folder", path=str(folder), split_name="time", directed=False)
    assert (mine.labels.tolist(), mine.graph.undirected) == (dataset.labels.tolist(), True)


def test_structural_features_follow_their_formula(workspace):
    graph = Graph(np.random.default_rng(0).integers(598, size=(900, 2)), 600)
    adjacency = np.zeros((600, 600))
    adjacency[tuple(graph.edges.T)] = adjacency[tuple(graph.edges.T[::-1])] = 1
    scale = (adjacency.sum(axis=1) + adjacency.sum() / 600) ** -0.5
    spread = np.linalg.matrix_power(scale[:, None] * adjacency * scale + np.eye(600) / 2, HOPS) @ _signs(np.arange(600))
    left, _, right = np.linalg.svd(spread, full_matrices=False)
    features, connected = structural_features(graph, np.arange(600), workspace), adjacency.any(axis=1)
    assert cosines(features[connected, :-1], (left @ right)[connected]).mean() > 0.98
    assert np.corrcoef(features[:, -1], np.log1p(adjacency.sum(axis=1)))[0, 1] == pytest.approx(1)


def cosines(one, other):
    return (one * other).sum(axis=1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def test_structural_features_change_little_when_the_graph_grows(workspace):
    graph = small_dataset(1000).graph
    smaller = Graph(graph.edges[(graph.edges < 980).all(axis=1)], 980)
    before, after = (structural_features(each, np.arange(each.num_nodes), workspace) for each in (smaller, graph))
    assert cosines(before, after[:980]).mean() > 0.8


def test_any_dataset_takes_structural_features_or_a_file(farhop, workspace, tmp_path):
    quick = "model=sgc", "features.scaling=none", "train.epochs=20", "dataset.features=structural"
    assert farhop(*(each for each in EASY if "features" not in each), *quick).result["test"] > 0.7
    assert farhop("dataset=digits", *quick, "split=random").result["test"] > 0.9
    assert "reads every edge" in farhop(*quick, "split.inductive=true").error
    np.save(tmp_path / "x.npy", matrix := random_matrix(1797, 3))
    assert_close(load(workspace, f"dataset.features={tmp_path}/x.npy").features, matrix)


def test_the_summary():
    dataset = replace(
        small_dataset(),
        graph=Graph(np.array([[0, 1], [1, 2], [2, 3], [3, 4], [5, 5]]), 6),
        features=None,
        labels=np.array([1, 1, 1, 0, -1, 1]),
        num_classes=2,
        class_names=["rare", "common"],
        train=[0, 3],
        valid=[1],
        test=[2],
    )
    assert summary(dataset) == [
        "6 nodes with no features, 5 directed edges, 1 isolated nodes",
        "2 classes: common 80.0%, rare 20.0%",
        "homophily 0.67, where chance would give 0.68",
        "2 training, 1 validation and 1 test nodes; 1 without a label",
    ]
