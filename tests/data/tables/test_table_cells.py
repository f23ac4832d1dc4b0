"""A node table's features, labels and split."""

import json
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from helpers import assert_close, random_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from tables import EDGES, read, read_files

from farhop.data import FarhopError

STEPS = [[-1.224745], [0], [1.224745]]
PAIRS = [[1, 2], [3, 4], [5, 6]]


@pytest.fixture
def read_columns(workspace, tmp_path):
    def read_columns(*settings, separator=",", ids=None, **columns):
        rows = len(next(iter(columns.values())))
        columns = {"id": ids or range(rows), "topic": ["ab"[row % 2] for row in range(rows)]} | columns
        text = pl.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()})
        nodes = text.write_csv(separator=separator)
        return read(workspace, tmp_path, "check_graph=false", *settings, nodes=nodes, edges="0,1\n")

    return read_columns


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["10", "20.0", "3e1"], [], STEPS),
        (["1", "n/a", "3", ""], [], [[-1, 0], [0, 1], [1, 0], [0, 1]]),
        (["0", "1", "1"], [], [[0], [1], [1]]),
        (["TRUE", "no", "True"], [], [[1], [0], [1]]),
        (["7", "7", "7"], [], [[0], [0], [0]]),
        (["2024-01-30", "2024-01-31T00:00", "2024-02-01"], [], STEPS),
        (["30/01/2024", "31/01/2024", "01/02/2024"], [], STEPS),
        (["1/30/2024", "1/31/2024", "2/1/2024"], [], STEPS),
        (["30 Jan 2024", "31 Jan 2024", "1 Feb 2024"], [], STEPS),
        (["0,05", "1,05", "2,05"], [], STEPS),
        (["1,5", "2,5", "3,5"], ["decimal=comma"], STEPS),
        (["998", "999", "1.000"], ["decimal=comma"], STEPS),
        (["998", "999", "1,000"], ["decimal=point"], STEPS),
        (["1,2", "3,4", "5,6"], ["vectors=x", "scale_features=false"], PAIRS),
        (["[1, 2]", "[3 4]", "[5.0, 6e0]"], ["scale_features=false"], PAIRS),
        (["1 2", "", "5 6"], [], [[-1, -1], [0, 0], [1, 1]]),
        (["b", "NA", "B", ""], [], [[1, 0], [0, 1], [1, 0], [0, 0]]),
        (["30", "10", "30.0"], ["categories=x"], [[0, 1], [1, 0], [0, 1]]),
    ],
)
def test_a_column_as_features(cells, settings, expected, read_columns):
    assert_close(read_columns(*settings, x=cells).features, np.array(expected))


def test_a_doubtful_number_follows_the_other_columns(read_columns):
    dataset = read_columns(separator=";", x=["998", "999", "1.000"], y=["0,5", "1", "1,5"])
    assert_close(dataset.features, np.hstack([STEPS, STEPS]))
    with pytest.raises(FarhopError, match=r"line 4: '1.000' in column x may have a decimal mark or thousands"):
        read_columns(separator=";", x=["998", "999", "1.000"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": ["1", "-inf", "2"]}, "nodes.csv, line 3: '-inf' in column x is infinite.*dataset.ignore=x"),
        ({"x": ["[1, 2]", "[1, inf]"]}, "line 3: .* in column x is infinite"),
        ({"x": ["1,2", "1,2", "1,2,3"]}, "line 4: '1,2,3' in column x has 3 values, and the others have 2.*texts=x"),
        ({"x": ["1 2", "1 3", "1 two"]}, "line 4: '1 two' in column x is no"),
        ({"x": ["1,2", "3,4"]}, "line 2: '1,2' in column x may be one number or two"),
        ({"x": ["1,200", "5"]}, "line 2: '1,200' in column x may have a decimal mark or thousands"),
        ({"x": ["1", "l0", "2"]}, "line 3: 'l0' in column x is no number.*dataset.categories=x"),
        ({"x": ["$12", "$7", "€9"]}, r"line 4: '€9' in column x lacks the \$ that others have"),
        ({"x": ["01/02/2024", "03/04/2024"]}, "line 2: '01/02/2024' in column x may have the day or the month first"),
        ({"topic": ["a", "", "a"]}, "column topic of .*nodes.csv has one class only, 'a', from line 2"),
        ({"topic": ["", ""]}, "column topic of .*nodes.csv is empty"),
        ({"topic": [f"no{number}" for number in range(30)]}, "has 30 different values"),
        ({"topic": ["cat", "cat", "dog", "Cat."]}, "line 5: the label 'Cat.' is elsewhere written 'cat'.*spelling"),
        ({"topic": ["a", "b", "a, b"]}, "line 4: the label 'a, b' may be one class or a list"),
        ({"split": ["train", "test", "train+test"]}, "line 4: the node is in two splits, train and test"),
        ({"train_mask": [1, 1], "test_mask": [False, True]}, "line 3: the node is in two splits, train and test"),
        ({"split": ["train", "tset"]}, "line 3: 'tset' in column split is not train.*split_column=none"),
        ({"split": ["train", "valid"]}, "puts no node in the test split"),
        ({"topic": [0, 1, "NaN"], "split": ["test", "val", "train"]}, "line 4: .* in the train split but has no label"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(columns, message, read_columns):
    with pytest.raises(FarhopError, match=message):
        read_columns(**columns)


@pytest.mark.parametrize(
    ("cells", "settings", "names", "expected"),
    [
        ([10, 9, "NaN", "9.0", 9, -1], [], ["-1", "9", "10"], [2, 1, -1, 1, 1, 0]),
        ([0, 1, -1], ["unlabelled=-1"], ["0", "1"], [0, 1, -1]),
        (["True", "false", "True", "true", "NA"], [], ["false", "True"], [1, 0, 1, 1, -1]),
        (["a", "A", "a", "b"], ["label_spelling=merge"], ["a", "b"], [0, 0, 0, 1]),
        (["a", "A"], ["label_spelling=keep"], ["A", "a"], [1, 0]),
        (["Arts, Culture", "Law"], [], ["Arts, Culture", "Law"], [0, 1]),
        (["a|b", "b", ""], [], ["a", "b"], [[1, 1], [0, 1], [-1, -1]]),
        (["a, b", "b"], ["label_separator=comma"], ["a", "b"], [[1, 1], [0, 1]]),
        (["['a, b', 'c']", '["c"]', "[]"], [], ["a, b", "c"], [[1, 1], [0, 1], [0, 0]]),
        (["1,0,1", "0,0,1"], [], ["0", "1", "2"], [[1, 0, 1], [0, 0, 1]]),
        (["[0. 1.]", "", "[1. 0.]"], [], ["0", "1"], [1, -1, 0]),
    ],
)
def test_labels(cells, settings, names, expected, read_columns):
    dataset = read_columns(*settings, topic=cells)
    assert (dataset.class_names, dataset.labels.tolist()) == (names, expected)


def test_the_split_is_read_and_is_no_feature(read_columns):
    words = read_columns(Split=["Test", "TRAIN", "", "val", "training"])
    masks = read_columns(train_mask=[0, 1, 0, 0, 1], val_mask=[False] * 3 + [True, ""], test_mask=[1, 0, 0, 0, 0])
    for dataset in (words, masks):
        assert [part.tolist() for part in (dataset.train, dataset.valid, dataset.test)] == [[1, 4], [3], [0]]
        assert dataset.features is None
    without_valid = read_columns("split_column=part", part=["train"] * 10 + ["test"])
    assert (len(without_valid.train), len(without_valid.valid), without_valid.test.tolist()) == (8, 2, [10])
    assert not read_columns("split_column=none", split=["train", "test"]).has_split


def test_parquet_types(workspace, tmp_path):
    columns = {
        "id": [1.0, 2.0, 3.0],
        "a": [date(2024, 1, day) for day in (1, 2, 3)],
        "b": pl.Series(PAIRS, dtype=pl.Array(pl.Float32, 2)),
        "c": [True, False, True],
        "d": pl.Series(["x", "y", None], dtype=pl.Categorical),
        "topic": [["u", "v"], None, ["v"]],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "nodes.parquet")
    (tmp_path / "edges.txt").write_text("3 1\n")
    dataset = read_files(workspace, tmp_path / "nodes.parquet", tmp_path / "edges.txt")
    assert_close(dataset.features, np.hstack([STEPS, STEPS, STEPS, [[1, 1, 0], [0, 0, 1], [1, 0, 0]]]))
    assert (dataset.node_ids, dataset.labels.tolist()) == (["1", "2", "3"], [[1, 1], [-1, -1], [0, 1]])


def test_words_agree_with_scikit_learn_and_can_be_compressed(read_columns):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["Ab", "ab", "cd", "é1", "x", "5"], 4)) + f" once{row}" for row in range(30)]
    expected = TfidfVectorizer(token_pattern=r"\w+", min_df=2).fit_transform(texts).toarray()
    for features in (read_columns(x=texts).features, expected):
        assert features.shape == (30, 5)
        assert_close(features @ features.T, expected @ expected.T)
    left, values, _ = np.linalg.svd(expected)
    assert_close(np.abs(read_columns("max_columns=2", x=texts).features), np.abs(left[:, :2] * values[:2]), 2e-3)


def test_no_label_changes_a_feature(read_columns):
    columns = {"x": [1, 5, "", 2], "y": list("pqpp"), "z": ["a b", "b c", "c a", "a d"]}
    one, other = (read_columns(topic=topics, **columns) for topics in (list("abab"), ["", "b", "a", ""]))
    assert np.array_equal(one.features, other.features)


def test_ids_are_left_out_and_giveaways_stop(read_columns, capsys):
    random, classes = np.random.default_rng(0), np.arange(200) // 50
    honest = {"constant": [1] * 200, "noisy": classes + random.normal(size=200), "coin": random.choice(["h", "t"], 200)}
    ids = {"row": range(200), "userId": random.permutation(10**5)[:200], "url": [f"u{n}.org" for n in range(200)]}
    telling = {"code": [f"c{n // 10}" for n in range(200)], "score": classes + random.random(200)}
    with pytest.raises(FarhopError, match=r"column code, score of .* gives the label away"):
        read_columns(topic=classes, **honest, **ids, **telling)
    assert read_columns("keep=[code,score]", topic=classes, **honest, **ids, **telling).features.shape[1] == 4 + 21
    assert "row, url, userId in" in capsys.readouterr().err
    assert read_columns("ignore=[Code,score]", "numbers=row", row=range(200), **telling).features.shape[1] == 1
    with pytest.raises(FarhopError, match=r"no column scor, which dataset.ignore names. Did you mean score"):
        read_columns("ignore=scor", **telling)


def test_feature_files_follow_the_rows_or_the_ids(workspace, tmp_path, read_columns):
    matrix = (random_matrix(4, 3) > 0) | np.eye(4, 3, dtype=bool)
    np.save(tmp_path / "x.npy", matrix)
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.csc_array(matrix))
    lists = {
        node: 2 * np.flatnonzero(row).tolist() for node, row in zip(["007", "NA", "None", "7"], matrix, strict=True)
    }
    (tmp_path / "x.json").write_text(json.dumps(dict(reversed(lists.items()))))
    for name in ("x.npy", "x.npz", "x.json"):
        assert_close(read(workspace, tmp_path, f"features={tmp_path / name}", "ignore=[size,colour]").features, matrix)

    shuffled = {"ids": [1, 2, 0, 3], "topic": "abab"}
    with pytest.raises(FarhopError, match=r"dataset.feature_rows=id or table"):
        read_columns(f"features={tmp_path}/x.npy", **shuffled)
    assert_close(
        read_columns(f"features={tmp_path}/x.npy", "feature_rows=id", **shuffled).features, matrix[[1, 2, 0, 3]]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.npy", np.ones((5, 2)), "x.npy has 5 rows, and the graph has 4 nodes"),
        ("x.npy", np.array([[1], [2], [np.inf], [3]]), "x.npy has inf in row 2, column 0"),
        ("x.npy", np.array([[{}]] * 4), "x.npy is not a matrix of features"),
        ("x.npz", "text", "x.npz is not a matrix of features"),
        ("x.json", '{"07": [1]}', "x.json has features for '07', which is not a node"),
        ("x.json", '{"7": [1], "7": [2]}', "x.json lists node '7' twice"),
        ("x.json", '{"7": [0.5]}', r"x.json has \[0.5\] for node '7'"),
        ("x.json", '{"7": [99999999999]}', "whole numbers below 10,000,000"),
        ("x.json", '{"7": [0, 1, 1, 0], "NA": [1, 0, 0, 0]}', "a vector and no indices"),
        ("x.pt", "", "is a pickle, which could run code"),
    ],
)
def test_a_bad_feature_file_is_named(name, content, message, workspace, tmp_path):
    (tmp_path / name).write_text(content) if isinstance(content, str) else np.save(tmp_path / name, content)
    with pytest.raises(FarhopError, match=message):
        read(workspace, tmp_path, f"features={tmp_path / name}", edges=EDGES)


def test_a_text_model_asks_for_its_extra(read_columns, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(FarhopError, match=r"pip install '.\[text\]'"):
        read_columns("text_model=any", x=["a b", "c d"])


@pytest.mark.full
def test_a_text_model_puts_like_sentences_together(read_columns):
    pytest.importorskip("sentence_transformers", reason="needs the `text` extra, and downloads a model")
    texts = ["a small cat", "interest rates rose", "one little kitten"]
    features = read_columns("text_model=sentence-transformers/all-MiniLM-L6-v2", x=texts).features
    assert features.shape == (3, 384)
    assert features[0] @ features[2] > features[0] @ features[1] + 0.3
