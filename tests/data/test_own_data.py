"""What a user's numbers, edges and labels become under default settings, from every source. All data is generated."""

import re
import shlex
import sys
from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from helpers import assert_close, compose, small_dataset
from sklearn.linear_model import LinearRegression
from tables import told_by_direction, told_by_weights

from farhop.data import Dataset, FarhopError, Graph, import_dgl
from farhop.data.graph import Sight
from farhop.data.held import holding
from farhop.runner import predict, run
from farhop.runner.api.given import Given
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.dataset_source import DatasetSource

N = 600
RANDOM = np.random.default_rng(0)
Z, LABELS, EDGES = RANDOM.normal(size=(N, 4)), np.arange(N) % 2, RANDOM.integers(N, size=(4 * N, 2))
IS_LOST = np.arange(N) % 20 == 7
WILD = np.c_[np.exp(3 * Z[:, 0]), np.where(IS_LOST, 999999, Z[:, 1]), 1.7e9 + 1e7 * Z[:, 2], 1e-5 * Z[:, 3]]
QUICK = "wandb.mode=disabled", "device=cpu"


@pytest.fixture
def read(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(graph, *settings, like=(), within=workspace, **data):
        given = Given.of(graph, settings, **data)
        with holding(given.objects):
            return DatasetSource(compose(*map(for_hydra, [*settings, *given.overrides]))["dataset"]).load(within, *like)

    return read


def nodes(**columns):
    return pd.DataFrame({"id": range(N), "label": LABELS} | columns)


def pyg(edges=EDGES, **arrays):
    from torch_geometric.data import Data

    return Data(**{key: torch.tensor(each) for key, each in ({"edge_index": edges.T, "y": LABELS} | arrays).items()})


def typed_pyg(x):
    from torch_geometric.data import HeteroData

    data = HeteroData()
    data["user"].x, data["user"].y, data["shop"].x = torch.tensor(x), torch.tensor(LABELS), torch.tensor(x[:, :1])
    data["user", "buys", "shop"].edge_index = torch.tensor(EDGES.T)
    return data


def dgl(edges=EDGES, x=Z, **values):
    graph = import_dgl().graph(tuple(edges.T), num_nodes=N)
    graph.ndata.update(feat=torch.tensor(x), label=torch.tensor(LABELS))
    graph.edata.update({key: torch.tensor(each) for key, each in values.items()})
    return graph


SOURCES = {
    "columns": lambda x: (EDGES, {"nodes": nodes(**dict(zip("abcd", x.T, strict=True)))}),
    "vectors": lambda x: (EDGES, {"nodes": nodes(x=list(x))}),
    "matrix": lambda x: (EDGES, {"nodes": nodes(), "features": x}),
    "sparse": lambda x: (EDGES, {"nodes": nodes(), "features": scipy.sparse.csr_array(x)}),
    "arrays": lambda x: (EDGES, {"labels": LABELS, "features": x}),
    "pyg": lambda x: (pyg(x=x), {}),
    "typed": lambda x: (typed_pyg(x), {}),
    "dgl": lambda x: (dgl(x=x), {}),
    "dataset": lambda x: (Dataset(graph=Graph(EDGES, N), features=x, labels=LABELS, num_classes=2), {}),
}


@pytest.fixture
def read_from(read):
    def read_from(source, x, *settings, **rest):
        graph, data = SOURCES[source](x)
        return read(graph, *settings, **data, **rest)

    return read_from


@pytest.mark.parametrize("source", SOURCES)
def test_tails_sentinels_and_units_do_no_harm(source, read_from):
    dataset = read_from(source, WILD)
    features, truth = dataset.features[:N][~IS_LOST], Z[~IS_LOST]
    assert np.abs(dataset.features).max() < 7
    assert LinearRegression().fit(features, truth).score(features, truth) > 0.99
    assert np.sort(features.std(axis=0))[-4:] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("x", [Z, WILD], ids=["plain", "wild"])
def test_a_wild_cell_at_prediction_stays_near_the_fitted_range(source, x, read_from):
    trained, later = read_from(source, x), x.copy()
    later[0] = 1e12, -1e12, 0, 999999
    features = read_from(source, later, like=[trained.encoding]).features[:N]
    assert np.abs(features).max() <= 1.51 * np.abs(trained.features).max()
    assert np.array_equal(features[1:], trained.features[1:N])


@pytest.mark.parametrize("source", SOURCES)
def test_hidden_nodes_take_no_part_in_scaling(source, read_from):
    other, sight = WILD * np.where(np.arange(N) < 400, 1, 50)[:, None], Sight(np.r_[:400, N : N + 400])
    sight = sight if source == "typed" else Sight(np.arange(400))
    one, two = (read_from(source, x).seen_in([sight]).dataset.features[sight.nodes] for x in (WILD, other))
    assert np.array_equal(one, two)
    assert np.abs(one).max() < 7


def test_hidden_nodes_add_no_word_category_or_singular_vector(read):
    def seen(hidden):
        texts = [f"w{n % 23} w{n % 31} {hidden if n >= 400 else 'w0'}{n % 5}" for n in range(N)]
        kinds = [f"{hidden if n >= 400 else 'k'}{n % 3}" for n in range(N)]
        dataset = read(EDGES, "dataset.max_columns=8", nodes=nodes(text=texts, kind=kinds))
        return dataset.seen_in([Sight(np.arange(400))]).dataset

    one, other = seen("secret"), seen("w")
    assert "secret" not in one.encoding.text
    assert np.array_equal(one.features[:400], other.features[:400])


@pytest.mark.parametrize("source", ["columns", "vectors", "sparse", "arrays"])
def test_the_order_of_the_rows_changes_no_fitted_value(source, read_from):
    order = np.random.default_rng(1).permutation(N)
    one, other = (read_from(source, x) for x in (WILD, WILD[order]))
    assert one.encoding.text == other.encoding.text
    assert np.array_equal(one.features[order], other.features)


@pytest.mark.parametrize("source", ["vectors", "sparse", "arrays"])
def test_words_and_embeddings_stay_beside_a_column_of_times(source, read_from):
    random = np.random.default_rng(1)
    counts = random.poisson(20 / np.arange(1, 501), (N, 500)) * (np.arange(N) > 0)[:, None]
    for block in (
        counts,
        counts / 100,
        random.normal(0, 0.05, (N, 64)),
        random.normal(0, np.arange(1, 65) ** -0.5, (N, 64)),
    ):
        features = read_from(source, np.c_[block, WILD[:, 2]]).features
        assert np.array_equal(features[:, :-1], block.astype(np.float32))
        assert features[:, -1].std() == pytest.approx(1, abs=0.01)


def test_plain_columns_stay_linear_and_sentinels_are_flagged(read):
    random = np.random.default_rng(1)
    columns = {"a": random.uniform(5, 90, N), "b": random.exponential(70, N), "c": random.integers(1, 6, N)}
    columns |= {"d": random.random(N) < 0.02, "e": np.where(IS_LOST, -1, random.integers(18, 90, N))}
    columns |= {"f": np.where(IS_LOST, -999, Z[:, 0]), "g": (random.random(N) < 0.1) * np.exp(9 + 3 * Z[:, 1])}
    a, b, c, d, e, e_lost, f, f_lost, g = read(EDGES, "dataset.numbers=c", nodes=nodes(**columns)).features.T
    for name, scaled in zip("abcef", (a, b, c, e, f), strict=True):
        assert np.corrcoef(columns[name][~IS_LOST], scaled[~IS_LOST])[0, 1] > 0.9999
    assert (d.tolist(), e_lost.tolist(), f_lost.tolist()) == (columns["d"].tolist(), *2 * [IS_LOST.tolist()])
    assert_close(f[IS_LOST], np.zeros(30))
    assert -0.2 < g.min() < 1 < g[columns["g"] > 0].min() < g.max() < 3.5


def test_arrays_stay_as_they_are_on_request_and_for_a_run_without_an_encoding(read, read_from):
    assert np.array_equal(read_from("arrays", WILD, "dataset.scale_features=false").features, np.float32(WILD))
    matrix = scipy.sparse.triu(scipy.sparse.random(N, N, 0.01, random_state=0))
    dataset = read(matrix, features=WILD, labels=LABELS, like=[None])
    assert np.array_equal(dataset.features, np.float32(WILD))
    assert (dataset.graph.weights, dataset.graph.undirected, dataset.encoding) == (None, False, None)


@pytest.mark.parametrize("split", ["split.inductive=false", "split.inductive=true"])
def test_a_run_on_wild_arrays_learns_and_predicts_alike(split, read, capsys):
    labels, edges, later = (Z[:, 0] + Z[:, 1] > 0).astype(int), np.sort(EDGES), WILD.copy()
    (result,) = run(edges, "model=mlp", "train.epochs=40", split, *QUICK, features=WILD, labels=labels)
    assert result["test"] > 0.9
    later[0, 0] = 1e15
    first, second = (predict(edges, result, *QUICK, features=x, labels=labels)["prediction"] for x in (WILD, later))
    assert (first == labels).mean() > 0.9
    assert first[1:].tolist() == second[1:].tolist()


def network(kind, edges, weights):
    graph = kind()
    graph.add_nodes_from(range(N))
    graph.add_weighted_edges_from(zip(*edges.T.tolist(), weights, strict=True))
    return graph


ARRAYS = {"features": Z, "labels": LABELS}
EDGE_SOURCES = {
    "scipy": lambda edges, w: (scipy.sparse.coo_array((w, edges.T), (N, N)), ARRAYS),
    "scipy and nodes": lambda edges, w: (scipy.sparse.coo_array((w, edges.T), (N, N)), {"nodes": nodes()}),
    "pyg": lambda edges, w: (pyg(edges, x=Z, edge_attr=w[:, None]), {}),
    "dgl": lambda edges, w: (dgl(edges, w=w), {}),
    "frame": lambda edges, w: (
        pd.DataFrame({"payer_id": edges[:, 0], "PayeeId": edges[:, 1], "Weight": w}),
        {"nodes": nodes()},
    ),
    "networkx": lambda edges, w: (network(nx.MultiDiGraph, edges, w), ARRAYS),
}


@pytest.mark.parametrize("source", EDGE_SOURCES)
def test_direction_and_weights_are_offered(source, read):
    def read_edges(edges, weights, *settings):
        graph, data = EDGE_SOURCES[source](edges, weights)
        return read(graph, *settings, **data)

    dataset = read_edges(EDGES, weights := np.exp(np.resize(Z, len(EDGES))))
    assert (dataset.direction_matters, dataset.graph.has_one_way_edges) == (True, True)
    assert dataset.graph.weights.sum() == pytest.approx(weights.sum())
    assert read_edges(EDGES, weights - 2).graph.weights is None
    assert read_edges(np.sort(EDGES), weights).graph.undirected == (source != "networkx")
    assert read_edges(np.sort(EDGES), weights, "dataset.directed=true").graph.has_one_way_edges


def test_when_a_table_has_a_direction(read):
    def is_directed(edges, names, **rest):
        table = nodes(id=[f"n{node}" for node in range(N)]).sample(frac=1, random_state=0)
        return read(pd.DataFrame(edges, columns=names).map("n{}".format), nodes=table, **rest).direction_matters

    assert is_directed(EDGES, ["from", "to"])
    assert not is_directed(EDGES, ["source", "target"])
    assert is_directed(np.r_[EDGES, EDGES[:600, ::-1]], ["source", "target"])
    by_text = np.array([sorted(edge, key=str) for edge in EDGES])
    for once in np.sort(EDGES), by_text, np.r_[EDGES, EDGES[:, ::-1]]:
        assert not is_directed(once, ["from", "to"])


def test_a_prediction_reads_the_edges_as_its_run_did(read):
    frame = pd.DataFrame({"from": EDGES[:, 0], "to": EDGES[:, 1], "weight": 1.0 + EDGES[:, 0] % 3})
    plain = read(frame, "dataset.directed=false", "dataset.weight=null", nodes=nodes(a=Z[:, 0]))
    assert read(frame, nodes=nodes(a=Z[:, 0]), like=[plain.encoding]).key == plain.key
    for settings in [], ["dataset.directed=true"]:
        trained = read(np.sort(EDGES), *settings, **ARRAYS)
        assert read(np.sort(EDGES), like=[trained.encoding], **ARRAYS).key == trained.key


@pytest.mark.parametrize("told_by", ["direction", "weights"])
def test_defaults_learn_from_the_edges_of_arrays(told_by, read):
    features, labels, edges, *weights = (told_by_direction if told_by == "direction" else told_by_weights)(N)
    graph = scipy.sparse.coo_array((weights[0], edges.T), (N, N)) if weights else edges
    settings = "model=sage", "train.epochs=30", "auto.tries=1", *["model.direction=undirected"] * len(weights)
    assert run(graph, *settings, *QUICK, features=features, labels=labels)[0]["test"] > 0.9


def test_a_giveaway_stops_the_run_and_both_pieces_of_advice_work(read):
    table = nodes(a=Z[:, 0], b=Z[:, 1], **{"refund (€), net": np.where(LABELS, Z[:, 2], np.nan), "true": 3 * LABELS})
    with pytest.raises(FarhopError, match="gives the label away") as stop:
        read(EDGES, "dataset.ignore=b", nodes=table)
    drop, keep = (shlex.split(each)[0] for each in re.findall(r"set ('.*?')\.", str(stop.value)))
    assert read(EDGES, drop, nodes=table).column_names == ["a"]
    assert set(read(EDGES, keep, "dataset.ignore=b", nodes=table).column_names) == {"a", "refund (€), net", "true"}
    with pytest.raises(FarhopError, match="column cents of"):
        read(EDGES, nodes=nodes(label=Z[:, 0], cents=(100 * Z[:, 0]).round()))
    with pytest.raises(FarhopError, match="column copy of"):
        read(EDGES, nodes=nodes(copy=3 * LABELS))


def test_a_column_that_is_only_useful_does_not_stop_the_run(read):
    has_paid, is_large = Z[:, 0] > 0.5, np.arange(N) % 2
    tables = [
        nodes(label=has_paid & (Z[:, 1] > 0), amount=has_paid * Z[:, 2]),
        nodes(label=10 * is_large + Z[:, 0], is_large=is_large),
        nodes(label=Z[:, 0], last_year=Z[:, 0] + 0.1 * Z[:, 1]),
        nodes(strong=LABELS + 0.25 * Z[:, 0]),
        nodes(the_only_one=LABELS + 0.01 * Z[:, 0]),
    ]
    for table in tables:
        assert read(EDGES, nodes=table).features.shape == (N, 1)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ("-1 0 1 2", "0 1 2"),
        ("-1 0 1", "-1 0 1"),
        ("Unknown 1 2", "1 2"),
        ("? a NA", "NA a"),
        ("a unknown", "a unknown"),
    ],
)
def test_a_label_that_names_no_class_marks_a_node_to_predict(values, classes, read):
    table = nodes(label=np.resize(values.split(), N))
    assert sorted(read(EDGES, nodes=table).class_names) == classes.split()
    whole = read(EDGES, "dataset.unlabelled=[]", nodes=table)
    assert read(EDGES, nodes=table, like=[whole.encoding]).is_labelled().all()


@pytest.mark.parametrize("array", ["features", "edges", "labels"])
def test_writing_to_a_datasets_arrays_makes_a_new_run(array, read):
    dataset, settings = small_dataset(), ("model=sgc", "train.epochs=1", "model.direction=undirected", *QUICK)
    (first,), _ = run(dataset, *settings), dataset.key
    values = getattr(dataset.graph if array == "edges" else dataset, array)
    values[:, ...] = np.roll(values, 1)
    assert run(dataset, *settings)[0]["folder"] != first["folder"]


def test_a_local_text_model_is_named_by_its_files_and_runs_on_the_device(read, workspace, tmp_path, monkeypatch):
    (weights := tmp_path / "model/weights.txt").parent.mkdir()
    devices = []

    def model(path, device=None, **_):
        devices.append(device)
        return SimpleNamespace(encode=lambda texts, **_: np.full((len(texts), 2), float(weights.read_text())))

    def embedded(**rest):
        return read(EDGES, "dataset.text_model=model", "dataset.texts=t", nodes=nodes(t="some words"), **rest)

    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=model))
    weights.write_text("1")
    first = embedded()
    weights.write_text("2")
    assert (embedded().features[0, 0], embedded().key != first.key) == (2, True)
    with pytest.raises(FarhopError, match="have changed since the run"):
        embedded(like=[first.encoding])
    weights.write_text("3")
    embedded(within=replace(workspace, text_device="cpu"))
    assert devices == [None, None, "cpu"]
