import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from chain_graph import QUICK, chain

from farhop.data import FarhopError
from farhop.runner import Predictor, fit
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import MultiLabel, Number, SingleLabel
from farhop.runner.explain import reasons
from farhop.runner.inference import conformal


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planted(count=900):
    """A node is flagged if its own `risk` is high, or if a neighbour has a high `toxin`. No other column matters."""
    random = np.random.default_rng(0)
    ends = random.integers(count, size=(2 * count, 2))
    nodes = pd.DataFrame(random.normal(size=(count, 3)), columns=["<b>age</b>", "size", "=speed"]).assign(
        id=range(count)
    )
    for name, share in [("risk", 0.2), ("toxin", 0.08)]:
        nodes[name] = (random.random(count) < share) * 4 + random.normal(size=count) / 4
    culprits = pd.DataFrame(np.r_[ends, ends[:, ::-1]], columns=["node", "other"])
    culprits = culprits[nodes["toxin"].to_numpy()[culprits["other"]] > 2].groupby("node")["other"].agg(list)
    nodes["flag"] = (nodes["risk"] > 2) | nodes["id"].isin(culprits.index)
    return nodes, pd.DataFrame(ends, columns=["source", "target"]), culprits


MODELS = {
    "sage": ["auto.tries=1", "train.epochs=80", "model.input_dropout=0"],
    "trees": ["train.epochs=10"],
    "gamlp": [
        "auto.tries=1",
        "train.epochs=100",
        "model.hops=1",
        "model.input_dropout=0",
        "model.attention_dropout=0",
        "model.residual=true",
        "train.weight_decay=0",
    ],
    "auto": ["model.minutes=0.5"],
}


@pytest.mark.parametrize(
    "model", ["trees", "sage", *(pytest.param(m, marks=pytest.mark.full) for m in ("gamlp", "auto"))]
)
def test_an_explanation_ranks_planted_causes_first(model):
    nodes, edges, culprits = planted()
    predictor = fit(edges, *QUICK[1:], *MODELS[model], nodes=nodes, label="flag", model=model, refit=False)
    is_quiet = nodes["toxin"] < 2
    by_itself = nodes["id"][(nodes["risk"] > 2) & is_quiet & ~nodes["id"].isin(culprits.index)].iloc[0]
    first = predictor.explain(by_itself).frame.iloc[0]
    assert (first["kind"], first["name"]) == ("own column", "risk")
    assert first["without"] < 0.5 < predictor.predict_proba().loc[by_itself, True]

    node = next(n for n in culprits.index if len(culprits[n]) == 1 and nodes["risk"][n] < 2 and is_quiet[n])
    top = predictor.explain(node).frame[:2]
    assert dict(zip(top["kind"], top["name"], strict=True)) == {
        "neighbours' column": "toxin",
        "neighbour": culprits[node][0],
    }


def test_halving_finds_the_few_that_matter_among_many():
    effects, tried = np.zeros(5000), []
    effects[[17, 4242]] = 3, -2
    found = dict(reasons._largest(5000, lambda places: tried.append(1) or effects[places].sum()))
    assert (found[17], found[4242]) == (3, -2)
    assert len(tried) <= reasons.MOST_TRIES


@pytest.mark.parametrize(
    "words",
    [
        ["model=ensemble", "model.members=[sgc,label_propagation]", "trick=correct_smooth"],
        *(
            pytest.param(words, marks=pytest.mark.full)
            for words in (
                ["model=label_propagation"],
                ["model=linkx"],
                ["model=sehgnn", "dataset.link_by=soil"],
                ["model=gcn", "dataset.link_by=soil", "transform=laplacian"],
                ["model=trees", "dataset.label=height"],
            )
        ),
    ],
    ids=" ".join,
)
def test_the_command_explains_a_node_of_any_model(words, farhop, unrendered):
    nodes, edges = chain()
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    data = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=kind"
    folder = farhop(*data, "train.epochs=5", "auto.tries=1", *words).folder
    done = farhop("task=explain", f"checkpoint={folder}", "explain.id=n20")
    assert done.code == 0, done.err
    table = pd.read_csv(folder / "explain/reasons_noden20.csv")
    assert {"n19", "n21", "n23"} <= set(table["name"][table["kind"] == "neighbour"])
    assert table["effect"].abs().max() > 0


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    nodes, edges, _ = planted()
    nodes.loc[:19, "flag"] = ~nodes["flag"][:20]
    output = tmp_path_factory.mktemp("runs")
    return fit(edges, *QUICK[1:], nodes=nodes, label="flag", model="trees", runs=2, train__epochs=8, output=output)


def test_a_saved_predictor_is_moved_and_answers_alike_without_its_runs(fitted, tmp_path):
    fitted.save("first")
    shutil.move("first", "moved")
    loaded = Predictor.load("moved")
    loaded.save("moved")
    loaded = Predictor.load("moved")
    assert loaded.classes == [False, True]
    assert loaded.predict().index.dtype == np.int64
    for method in ("predict", "predict_proba", "predict_sets", "doubted_labels"):
        pd.testing.assert_frame_equal(getattr(loaded, method)(), getattr(fitted, method)())
    pd.testing.assert_frame_equal(loaded.explain(3).frame, fitted.explain(3).frame)
    assert repr(loaded) == repr(fitted)
    assert "900 nodes" in loaded._repr_html_()
    assert list(loaded.scores.index) == [0, 1]
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".safetensors", ".json", ".jsonl", ".yaml", ".csv", ""}


def test_saving_spares_other_files_and_loading_names_what_is_wrong(fitted, tmp_path):
    (tmp_path / "mine/runs").mkdir(parents=True)
    with pytest.raises(FarhopError, match="holds something other than a predictor"):
        fitted.save("mine")
    with pytest.raises(FarhopError, match="holds no saved predictor"):
        Predictor.load("mine")
    fitted.save("saved")
    (tmp_path / "saved/graphs/0.safetensors").write_bytes(b"")
    with pytest.raises(FarhopError, match="is missing or damaged"):
        Predictor.load("saved")
    with pytest.raises(FarhopError, match="has no node nobody"):
        fitted.explain("nobody")


def test_flipped_labels_are_doubted_first_in_the_frame_and_the_report(fitted):
    doubted = fitted.doubted_labels(5)
    assert (doubted.index < 20).sum() >= 4
    assert (doubted["label"] == ~doubted["prediction"]).all()
    assert f"<tr><td>{doubted.index[0]}</td>" in fitted.report().read_text(encoding="utf-8")


def test_sets_come_from_the_test_nodes_of_the_scored_model(fitted):
    scored = pd.read_csv(fitted._runs[0].folder.scored_nodes, index_col="node_id").query("split == 'test'")
    sets = fitted.predict_sets(coverage=0.8)["classes"]
    covered = sum(label in sets[node] for node, label in scored["label"].items())
    assert covered == np.ceil(0.8 * (len(scored) + 1))
    with pytest.raises(FarhopError, match="needs 999 test nodes, and the run has 180"):
        fitted.predict_sets(coverage=0.999)


@pytest.mark.parametrize("targets", [SingleLabel(), MultiLabel(), Number(mean=3, deviation=2)], ids=type)
def test_sets_of_a_miscalibrated_model_cover_as_stated(targets):
    torch.manual_seed(0)
    logits = torch.randn(8000, 1 if targets.is_number else 5)
    noisy = 0.3 * logits + torch.randn_like(logits)
    labels, scores = targets.classes(noisy), Scores(torch.arange(8000), 3 * logits, targets)
    bound = conformal.bound_for(0.9, conformal.surprises(scores, labels)[:4000])
    found, truth = conformal.sets_within(bound, scores)[4000:], labels[4000:]
    if targets.is_number:
        covered = (found[:, 0] <= truth) & (truth <= found[:, 1])
    else:
        covered = (found | (truth == 0)).all(dim=1) if targets.multilabel else found.gather(1, truth[:, None])
    assert covered.double().mean() == pytest.approx(0.9, abs=0.02)


def test_a_number_gets_intervals_and_no_probabilities():
    nodes, edges = chain()
    predictor = fit(edges, *QUICK, nodes=nodes, label="height", model="sgc", dataset__ignore=["kind"])
    intervals = predictor.predict_sets(edges[:1], nodes=nodes[:2])
    assert list(intervals.index) == ["n0", "n1"]
    assert (intervals["low"] < intervals["high"]).all()
    pd.testing.assert_frame_equal(intervals, predictor.predict_sets()[:2], atol=1e-5)
    with pytest.raises(FarhopError, match="has no probabilities"):
        predictor.predict_proba()
