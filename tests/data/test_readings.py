"""One reading of amounts, gaps, durations, codes, labels and splits, from every source. All data is generated."""

import json
from datetime import time

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from helpers import assert_close, compose

from farhop.data import FarhopError
from farhop.data.held import holding
from farhop.data.tables.cells import Cells
from farhop.data.tables.kinds import feature_kind
from farhop.data.tables.table import Table
from farhop.runner.api.given import Given
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.dataset_source import DatasetSource

N = 240
RANDOM = np.random.default_rng(0)
LABELS, EDGES = np.arange(N) % 3, RANDOM.integers(N, size=(4 * N, 2))
SECONDS = RANDOM.integers(86400, size=N).astype(float)
HOUR, DAY, GAP = 3600, 86400, np.nan


@pytest.fixture
def read(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(*settings, graph=EDGES, like="fit", **data):
        given = Given.of(graph, settings, **data)
        with holding(given.objects):
            source = DatasetSource(compose(*map(for_hydra, [*settings, *given.overrides]))["dataset"])
            return source.load(workspace, like)

    return read


def nodes(**columns):
    return pd.DataFrame({"id": range(N), "label": LABELS} | columns)


def cells_of(texts):
    return Cells(Table("t.csv", pl.DataFrame({"x": texts, "id": range(len(texts))}), ["x", "id"], 2, ","), "auto")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["$1,465.27", "-$3", "$-4", "($1,200.50)", "$ (2)", "7", r"\N"], [1465.27, -3, -4, -1200.5, -2, 7, GAP]),
        (["$1,465", "$999"], [1465, 999]),
        (["EUR 40.00", "EUR\u00a01,040.50"], [40, 1040.5]),
        (["THB 40.00", "THB 5.25"], [40, 5.25]),
        (["1.234,50 €", "12,5 €", "1 000 €"], [1234.5, 12.5, 1000]),
        (["CHF 1'234.50", "CHF 2"], [1234.5, 2]),
        (["R$ 1.234,50", "R$ 3,00"], [1234.5, 3]),
        (["12 kg", "3.5kg", "0", "<NA>"], [12, 3.5, 0, GAP]),
        (["-3 °C", "21.5 ℃"], [-3, 21.5]),
        (["80 m²", "95 m2"], [80, 95]),
        (["850 sq ft", "1,200.5 sq ft"], [850, 1200.5]),
        (["57%", "1.5 %"], [0.57, 0.015]),
        (["1 room", "2 rooms"], [1, 2]),
        (["1.5", "missing", "2", "missing", "#NAME?"], [1.5, GAP, 2, GAP, GAP]),
        (["2 days 01:00:00.5", "-1 days +23:00:00", "1 day, 2:00:00", "NaT"], [49 * HOUR + 0.5, -HOUR, 26 * HOUR, GAP]),
        (["-1 days -01:00:00", "-00:30:00", "100:00:00"], [-25 * HOUR, -1800, 100 * HOUR]),
        (["P1DT2H", "PT90M", "PT0.5S", "P1M"], [26 * HOUR, 5400, 0.5, 30.4375 * DAY]),
        (["1h 30m", "45m", "2h5m3s", "250ms", "0"], [5400, 2700, 7503, 0.25, 0]),
        (["1 hour and 5 minutes", "2 weeks"], [3900, 14 * DAY]),
        (["6m", "1y"], [182.625 * DAY, 365.25 * DAY]),
        (["14:30", "2:30 PM", "12:05 am", "9 am", "10:00+02:00"], [14.5 * HOUR, 14.5 * HOUR, 300, 9 * HOUR, 8 * HOUR]),
        (["1:23.45", "0:59.5"], [83.45, 59.5]),
    ],
)
def test_numbers_as_people_write_them(texts, expected):
    cells = cells_of(texts)
    assert feature_kind(cells, "x") == "numbers"
    np.testing.assert_allclose(cells.numbers("x"), expected)


@pytest.mark.parametrize(
    "texts", ["1st 2nd 3rd 4th 5th", "12a 12b 14c", "z801 z364", "720p 1080p 4k", "2:1 16:9", "08:00-10:00", "١٢:٣٠ ١h"]
)
def test_names_with_digits_stay_categories(texts):
    assert feature_kind(cells_of(texts.split()), "x") == "categories"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["€1.465", "€999"], "decimal mark or thousands"),
        (["4:13", "1:02:03"], "'4:13' in column x may lack its hours or its seconds"),
        (["1h", "5 min", "soon"], "'soon' in column x is no duration"),
        (["5 kg", "7 kg", "300"], "'300' in column x lacks the kg"),
        (
            [*(f"${n}.5" for n in range(40)), "$1.2M"],
            r"lacks the \$ that others have. Correct the cell; dataset.ignore",
        ),
    ],
)
def test_a_doubtful_amount_is_named(texts, message):
    with pytest.raises(FarhopError, match=message):
        cells_of(texts).numbers("x")


def test_every_source_gives_a_duration_as_its_seconds(read):
    seconds = np.where(np.arange(N) == 5, np.nan, 40 * SECONDS)
    frame, expected = nodes(x=pd.to_timedelta(seconds, "s")), read(nodes=nodes(x=seconds)).features
    frame.to_csv("n.csv", index=False)
    pl.DataFrame({name: frame[name].to_numpy() for name in frame}).write_parquet("n.parquet")
    with pd.ExcelWriter("n.xlsx") as writer:
        nodes().assign(x=None).to_excel(writer, index=False)
        style = writer.book.add_format({"num_format": "[h]:mm:ss"})
        for row in np.flatnonzero(seconds >= 0):
            writer.sheets["Sheet1"].write(row + 1, 2, seconds[row] / DAY, style)
    for source in (frame, frame.astype({"x": object}), "n.csv", "n.parquet", "n.xlsx"):
        assert_close(read(nodes=source).features, expected)
    graph = nx.empty_graph(N)
    graph.add_edges_from(EDGES.tolist())
    nx.set_node_attributes(graph, frame[["label", "x"]].to_dict("index"))
    assert_close(read(graph=graph).features, expected)


def test_the_time_of_day_counts(read):
    expected, moments = read(nodes=nodes(x=SECONDS)).features, pd.to_datetime(1709596800 + SECONDS, unit="s")
    clocks = [time(each.hour, each.minute, each.second) for each in moments]
    for x in (moments, moments.astype(str), moments.strftime("%d %b %Y %I:%M:%S %p CET"), clocks):
        assert_close(read(nodes=nodes(x=x)).features, expected)
    over_a_year = read(nodes=nodes(x=moments + pd.to_timedelta(np.arange(N), "D"))).features
    assert_close(over_a_year[:, 1], np.sin(2 * np.pi * SECONDS / DAY), 2e-4)


def test_a_stored_encoding_keeps_its_days_and_its_unit(read):
    days = pd.to_datetime(np.arange(N), unit="D")
    dataset = read(nodes=nodes(x=days))
    released = dataset.encoding._replace(text=dataset.encoding.text.replace('"moments"', '"dates"'))
    assert_close(read(nodes=nodes(x=days + pd.to_timedelta(SECONDS, "s")), like=released).features, dataset.features)
    in_kg = read(nodes=nodes(x=[f"{each} kg" for each in SECONDS]))
    assert_close(read(nodes=nodes(x=SECONDS), like=in_kg.encoding).features, in_kg.features)
    with pytest.raises(FarhopError, match="is in lb, and the model learnt kg"):
        read(nodes=nodes(x=[f"{each} lb" for each in SECONDS]), like=in_kg.encoding)


def test_whole_numbers_that_may_be_codes_are_given_both_ways(read, capsys):
    random = np.random.default_rng(1)
    columns = {"a": random.integers(12, size=N), "zip": random.choice(random.integers(10**5, size=80), N)}
    columns |= {"b": [f"{each:03}" for each in random.integers(70, size=N)], "age": random.integers(18, 90, N)}
    dataset = read(nodes=nodes(**columns))
    assert set(json.loads(dataset.encoding.text)["types"]["nodes"]["codes"]) == {"a", "b", "zip"}
    assert "age is read as amounts. If it holds codes, name it in dataset.categories" in capsys.readouterr().err
    of_a = np.array(dataset.feature_names) == "a"
    assert_close(dataset.features[:, of_a][:, 1:], np.eye(12)[columns["a"]] / 2)
    unseen = read(nodes=nodes(**columns | {"a": np.full(N, 50)}), like=dataset.encoding)
    assert not unseen.features[:, of_a][:, 1:].any()
    assert read("dataset.numbers=a", nodes=nodes(a=columns["a"])).features.shape == (N, 1)
    assert read(nodes=nodes(**{f"count{n}": random.poisson(2, N) for n in range(20)})).features.shape == (N, 20)


@pytest.mark.parametrize("mark", [r"\N", "<NA>", "(null)", "#NAME?"])
def test_a_null_mark_is_an_empty_cell(mark, read):
    columns = {"label": np.array(["a", "b", "c"])[LABELS], "x": SECONDS, "kind": RANDOM.choice(["u", "v"], N)}
    marked, empty = (
        read(nodes=nodes(**{name: np.where(np.arange(N) % 7, each.astype(str), gap) for name, each in columns.items()}))
        for gap in (mark, "")
    )
    assert marked.key == empty.key
    from_arrays = read(features=SECONDS[:, None], labels=np.where(np.arange(N) % 7, columns["label"], mark))
    assert from_arrays.labels.tolist() == empty.labels.tolist()


def test_a_drawing_is_neither_a_feature_nor_the_label(read):
    frame = nodes(**{name: RANDOM.random(N) for name in ("r", "g", "b", "x", "y", "size", "f")})
    frame = frame.rename(columns={"label": "tree"})
    graph = nx.empty_graph(N)
    graph.add_edges_from(EDGES.tolist())
    nx.set_node_attributes(graph, frame[["tree", "r", "g", "b", "f"]].to_dict("index"))
    nx.write_graphml(graph, "g.graphml")
    assert read("dataset.label=tree", graph="g.graphml").feature_names == ["f"]
    assert read("dataset.label=tree", "dataset.numbers=size", nodes=frame).feature_names == ["f", "size"]
    with pytest.raises(FarhopError, match=r"Name it with dataset\.label"):
        read(nodes=frame[["id", "x", "y"]])
    assert read(nodes=frame[["id", "x"]].assign(y=LABELS)).num_classes == 3


def test_one_hot_rows_and_signs_are_classes_and_a_run_keeps_its_reading(read):
    def labelled(labels, like="fit"):
        return read(features=SECONDS[:, None], labels=labels, like=like)

    one_hot, signs = np.where(np.arange(N)[:, None] < 9, -1, np.eye(3)[LABELS]), np.where(LABELS, 1, -1)
    assert labelled(one_hot).labels.tolist() == [-1] * 9 + LABELS[9:].tolist()
    assert not labelled(one_hot, labelled(one_hot).encoding).multilabel
    assert labelled(one_hot, labelled(RANDOM.random((N, 3)) < 0.5).encoding).multilabel
    assert labelled(one_hot, None).multilabel
    assert (labelled(signs).class_names, labelled(signs).labels.tolist()) == (["-1", "1"], (signs > 0).tolist())
    with pytest.raises(FarhopError, match="Only one class has labels"):
        labelled(np.minimum(signs, 0))
    assert labelled(signs, labelled(LABELS % 2).encoding).labels.tolist() == signs.tolist()


def test_a_graphs_split_is_found_under_its_usual_names(read):
    from torch_geometric.data import Data

    def parts(**split):
        dataset = read(graph=Data(y=torch.tensor(LABELS), edge_index=torch.tensor(EDGES.T), num_nodes=N, **split))
        return [part.tolist() for part in (dataset.train, dataset.valid, dataset.test)]

    row = torch.arange(N)
    expected = [list(range(30)), list(range(30, 60)), list(range(60, N))]
    assert parts(train_idx=row[:30], val_idx=row[30:60], test_idx=row[60:]) == expected
    assert parts(idx_train=row[:30], valid_mask=row // 30 == 1, test_mask=row >= 60) == expected
    table = read(nodes=nodes(split=np.where(row < 100, "train", "test")))
    without_valid = parts(train_mask=row < 100, test_mask=row >= 100)
    assert without_valid == [part.tolist() for part in (table.train, table.valid, table.test)]
    assert list(map(len, without_valid)) == [80, 20, 140]
