"""From a user's graph to predictions: at once, later, and on other graphs."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import EARLIER, EASY, MODELS, TRICKS, assert_close, load
from tables import accuracy, predictions_in, write_rows, write_tables

QUICK = "dataset.label=topic", "train.epochs=12", "predictions=true"
SPREADS_LABELS = ["model.hops=2", "model.labels=cross_fitted", "model.label_folds=2", "model.label_hops=2"]
EVERYTHING = *SPREADS_LABELS, "trick=[rlu,correct_smooth]", "trick.rlu.stages=2", "features.scaling=standard"
EVERYTHING += "trick.rlu.keep=last", "trick.correct_smooth.keep=last"
PREDICT_EACH = """
import sys
from farhop.runner.cli import main
for folder in sys.argv[1:]:
    embeds = not any(name in folder for name in ("label_propagation", "_trees_", "_ensemble_"))
    sys.argv[1:] = ["task=predict", f"checkpoint={folder}", "device=cpu", f"predict.embeddings={embeds}"]
    main()
"""


@pytest.fixture
def predict(farhop, tmp_path):
    def predict(checkpoint, *settings):
        done = farhop("task=predict", f"checkpoint={checkpoint}", *settings)
        assert done.code == 0, done.err
        return (tmp_path / done.out.strip()).parent

    return predict


def probabilities_in(folder):
    rows = predictions_in(folder, "probabilities.csv")
    return np.array([list(rows[node].values()) for node in sorted(rows)], float)


def assert_same(predictions, expected):
    assert [(node, row["prediction"]) for node, row in predictions.items()] == [
        (node, row["prediction"]) for node, row in expected.items()
    ]
    assert_close(*([float(row["confidence"]) for row in each.values()] for each in (predictions, expected)))


def reproduced_in_a_new_process(folders, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    done = subprocess.run([sys.executable, "-c", PREDICT_EACH, *folders], cwd=elsewhere, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for folder, line in zip(folders, done.stdout.split(), strict=True):
        assert_same(predictions_in((elsewhere / line).parent), predictions_in(folder))
        if not any(name in folder.name for name in ("label_propagation", "_trees_", "_ensemble_")):
            embeddings = np.load((elsewhere / line).with_name("embeddings.npy"))
            assert len(embeddings) == 300
            assert embeddings.std(axis=0).any()


@pytest.mark.full
def test_a_new_process_repeats_the_predictions_of_each_kind_of_view(farhop, tmp_path):
    table = *write_tables(Path("graph")), *QUICK[::2], "train.epochs=2"
    eager = "trick=sle", "trick.sle.threshold=0", "trick.sle.keep=last", "trick.sle.stages=2"
    for settings in [
        ["model=label_propagation"],
        ["model=jknet", "trick=mcr"],
        ["model=sagn", *SPREADS_LABELS, *eager],
        [*EVERYTHING, "split.hide_valid=true", "train.pool=all", "train.precision=bfloat16"],
        ["model=sage", "train.fanouts=3", "dataset.features=structural"],
    ]:
        last = farhop(*table, *settings, output="runs")
    assert [result["status"] for result in last.results] == ["finished"] * 5
    reproduced_in_a_new_process(last.folders, tmp_path)


@pytest.mark.full
def test_a_new_process_repeats_the_predictions_of_every_model_with_every_trick(farhop, tmp_path):
    tricks = f"trick={','.join(TRICKS)},[rlu,distill,mcr,correct_smooth]"
    grid = farhop("-m", *write_tables(Path("graph")), *QUICK, f"model={','.join(MODELS)}", tricks)
    finished = [folder for folder, result in zip(grid.folders, grid.results, strict=True) if "test" in result]
    # Label propagation and the ensemble take only correct_smooth. Trees take sle too.
    assert len(finished) == (len(MODELS) - 3) * (len(TRICKS) + 1) + 2 + 2 + 3
    reproduced_in_a_new_process(finished, tmp_path)


def test_tables_in_and_predictions_out_under_their_own_names(farhop, tmp_path):
    done = farhop(*write_tables(tmp_path / "数据 a=1"), *QUICK, "model=gcn")
    predictions = predictions_in(done.folder)
    assert list(predictions) == [f"n{node}" for node in range(300)]
    assert accuracy(predictions, range(200, 300)) > 0.8
    assert done.result["split"] == {"train": 120, "valid": 40, "test": 40}
    assert done.err.index("300 nodes with") < done.err.index("100 without a label") < done.err.index("seed 0: valid")
    renamed = farhop(*write_tables(tmp_path / "b", prefix="m"), *QUICK, "model=gcn", output=done.output.name)
    assert len(renamed.folders) == 2


def test_sorted_rows_without_labels_and_a_grown_graph(farhop, predict, tmp_path):
    folder = farhop(*write_tables(tmp_path / "old", range(260)), *QUICK, *EVERYTHING, "model.labels=published").folder
    own = probabilities_in(predict(folder, "predict.probabilities=true"))
    # The stored labels, pseudo-labels and scaling must find their nodes by id.
    reversed_rows = write_tables(tmp_path / "reversed", range(259, -1, -1), labelled=0)
    again = probabilities_in(predict(folder, *reversed_rows, "predict.probabilities=true"))
    assert_close(again, own, 1e-4)
    grown = predictions_in(predict(folder, *write_tables(tmp_path / "grown", labelled=0)))
    assert accuracy(grown, range(260, 300)) > 0.8


def test_a_few_rows_are_encoded_as_they_were_among_all(farhop, predict, tmp_path):
    settings = "model=mlp", "features.scaling=standard", "dataset.max_columns=5", "refit=false"
    folder = farhop(*write_tables(tmp_path / "all"), *QUICK, *settings).folder
    few, own = predictions_in(predict(folder, *write_tables(tmp_path / "few", range(40)))), predictions_in(folder)
    assert_same(few, dict(list(own.items())[:40]))


def test_another_graph_brings_its_own_labels(farhop, predict, tmp_path):
    folder = farhop(*write_tables(tmp_path / "old"), *QUICK[::2], "model=label_propagation").folder
    other = predictions_in(predict(folder, *write_tables(tmp_path / "other", prefix="m")))
    assert accuracy(other, range(200, 300), prefix="m") > 0.8
    # The same ids on other edges are other nodes, and must not get the old ones' labels.
    bare = write_tables(tmp_path / "bare", labelled=0)
    write_rows(tmp_path / "bare/edges.csv", [[f"n{node}", f"n{node + 1}"] for node in range(299)])
    command = "task=predict", f"checkpoint={folder}", *bare
    assert "only spreads known labels, and this graph has none" in farhop(*command).error
    assert "equal ids do not mean the same nodes" in farhop(*command, "predict.labels=stored").error


def test_a_graph_file_to_predict_on_may_have_another_format_and_is_checked(farhop, predict, tmp_path):
    graph = nx.relabel_nodes(nx.cycle_graph(60), "n{}".format)
    for number, node in enumerate(graph):
        graph.nodes[node].update(size=number / 7, topic="ab"[number // 30])
    nx.write_graphml(graph, "old.graphml")
    nx.write_gml(graph, "new.gml")
    graph.remove_edges_from(list(graph.edges)[3:])
    nx.write_gml(graph, "bare.gml")
    folder = farhop("dataset=table", "dataset.graph=old.graphml", "dataset.keep=size", *QUICK, "model=gcn").folder
    assert_same(predictions_in(predict(folder, "dataset=table", "dataset.graph=new.gml")), predictions_in(folder))
    bare = "dataset=table", "dataset.graph=bare.gml"
    assert "dataset.check_graph" in farhop("task=predict", f"checkpoint={folder}", *bare).error
    assert len(predictions_in(predict(folder, *bare, "dataset.check_graph=false"))) == 60


def test_predicting_on_a_changed_graph_leaves_the_cache_as_it_was(farhop, predict, tmp_path):
    folder = farhop(*write_tables(tmp_path / "old", range(250)), *QUICK, "model=sign", "cache=cache").folder
    before = set(tmp_path.glob("cache/derived-v1/*"))
    assert len(predictions_in(predict(folder, *write_tables(tmp_path / "new"), "cache=cache"))) == 300
    assert set(tmp_path.glob("cache/derived-v1/*")) == before != set()


def test_a_run_from_before_the_check_of_the_graph_still_predicts(farhop, predict, tmp_path):
    table = write_tables(tmp_path / "graph")
    write_rows(tmp_path / "graph/edges.csv", [["n0", "n1"], ["n1", "n2"]])
    folder = farhop(*table, *QUICK, "model=gcn", "dataset.check_graph=false").folder
    lines = (folder / "config.yaml").read_text().splitlines(keepends=True)
    (folder / "config.yaml").write_text("".join(line for line in lines if "check_graph:" not in line))
    assert_same(predictions_in(predict(folder)), predictions_in(folder))


def test_seeds_are_averaged(farhop, predict, tmp_path):
    runs = farhop(*write_tables(tmp_path / "graph"), *QUICK, "model=mlp", "runs=2")
    exports = "predict.probabilities=true", "predict.embeddings=true"
    alone = [predict(folder, *exports) for folder in runs.folders]
    together = predict(runs.output / "*_seed*", *exports)
    assert_close(probabilities_in(together), np.mean([probabilities_in(each) for each in alone], axis=0))
    assert list(predictions_in(together, "probabilities.csv")["n0"]) == ["cats", "dogs", "None", "élan"]
    assert_close(np.load(together / "embeddings.npy"), np.hstack([np.load(each / "embeddings.npy") for each in alone]))
    assert json.loads((together / "predict.json").read_text())["runs"] == list(map(str, runs.folders))
    other = farhop(*EASY, "model=mlp", "train.epochs=1").folder
    assert "other nodes or classes" in farhop("task=predict", f"checkpoint=[{runs.folders[0]},{other}]").error


def test_what_a_model_cannot_predict_is_refused(farhop, tmp_path):
    table = write_tables(tmp_path / "graph")
    folder = farhop(*table, *QUICK, "model=sgc", "dataset.features=structural").folder

    def refusal(*settings):
        return farhop("task=predict", f"checkpoint={folder}", *settings).error

    assert "needs checkpoint=" in farhop("task=predict").error
    assert "add dataset=table" in refusal("dataset.edges=edges.csv")
    assert "number of features" in refusal("dataset=digits")
    assert "mean nothing on this graph" in refusal(*write_tables(tmp_path / "other", prefix="m"))
    (nodes := tmp_path / "graph/nodes.csv").write_text(nodes.read_text().replace("colour", "color"))
    assert "has no column colour, which the model was trained on" in refusal()
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("trick: {}", "trick: {mine: {_target_: os.abort}}"))
    assert "trick.mine._target_=os.abort, which no config here names" in refusal(*write_tables(tmp_path / "graph"))
    (folder / "inputs.safetensors").write_bytes(b"cut short")
    assert "inputs.safetensors is damaged" in refusal()


def test_a_run_without_stored_inputs_predicts_its_own_graph(farhop, predict, tmp_path):
    folder = shutil.copytree(EARLIER / "run", tmp_path / "old")
    assert set(predictions_in(predict(folder))["0"]) == {"prediction", "confidence"}
    assert "rerun=true" in farhop("task=predict", f"checkpoint={folder}", "dataset=digits", "dataset.seed=5").error


def test_names_stay_text_in_a_spreadsheet(farhop, tmp_path):
    ids = ["=1+1", "@ada", "-5", 'a,"b"', "+SUM(A1)", "x"]
    labels = ["=A1|b", "b"] * 3
    write_rows(tmp_path / "nodes.csv", [["id", "label"], *zip(ids, labels, strict=True)])
    write_rows(tmp_path / "edges.csv", pairwise(ids))
    files = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv"
    folder = farhop(*files, "model=label_propagation", "predictions=true").folder
    predictions = predictions_in(folder)
    assert list(predictions) == ["'=1+1", "@ada", "-5", 'a,"b"', "'+SUM(A1)", "x"]
    assert {row["prediction"] for row in predictions.values()} == {"'=A1|b", "b"}
    assert pl.read_parquet(folder / "predictions.parquet")["node_id"].to_list() == ids


@pytest.mark.full
def test_cora_as_tables_is_cora(farhop, workspace, mirror, tmp_path):
    cora = load(replace(workspace, mirror=mirror), "dataset=cora")
    split = np.full(2708, "", object)
    split[cora.train], split[cora.valid], split[cora.test] = "train", "valid", "test"
    nodes = pl.DataFrame(cora.features.astype(np.int8), [f"w{index}" for index in range(1433)])
    nodes.with_row_index("id").with_columns(label=cora.labels, split=pl.Series(split.tolist())).write_csv("nodes.csv")
    pl.DataFrame(cora.graph.edges).write_csv("edges.csv")
    settings = "model=gcn", "features.scaling=l1", "train.epochs=10"
    tables = farhop("dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", *settings).result
    assert tables["stages"] == farhop("dataset=cora", f"mirror={mirror}", *settings).result["stages"]


@pytest.mark.full
def test_facebook_pages_with_the_defaults(farhop, mirror):
    folder = mirror / "facebook_pages"
    files = {"nodes": "facebook_target.csv", "edges": "facebook_edges.csv", "features": "facebook.json"}
    settings = [f"dataset.{key}={folder / name}" for key, name in files.items()]
    done = farhop("dataset=table", *settings, "dataset.label=page_type", "predictions=true")
    predictions, truth = predictions_in(done.folder), pl.read_csv(folder / files["nodes"], infer_schema=False)
    assert list(predictions) == truth["id"].to_list()
    assert {row["prediction"] for row in predictions.values()} == set(truth["page_type"])
    assert done.result["test"] > 0.9
