import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from chain_graph import QUICK, addition, chain, grown

from farhop.data import FarhopError
from farhop.runner import Predictor, fit, predict
from farhop.runner.inference import loaded_model

ONE = "auto.tries=1"
LABELS = "model.labels=cross_fitted", "model.hops=3", "model.label_hops=5"
WEIGHTS = "dataset.weight=amount", "model.edge_weights=log"
BOTH = "dataset.directed=true", "model.direction=both"
QUICK_CASES = {
    "gamlp": [ONE],
    "gamlp with labels in both directions": [ONE, *LABELS, *BOTH],
    "gamlp with weights": [ONE, *LABELS, *WEIGHTS, "features.scaling=standard"],
    "sage": [ONE, "model=sage"],
    "trees": ["model=trees", "train.epochs=3"],
    "auto": ["model=auto", "model.members=[label_propagation,sgc,small_trees]", "model.follow_ups=[]"],
    "kinds and values of edges": [ONE, "dataset.edge_type=way", "dataset.edge_values=amount"],
    "inductive seeds": [ONE, "runs=2", "split.inductive=true"],
    "links": [ONE, "dataset.link_by=soil"],
}
SLOW_CASES = {
    "all of auto": ["model=auto", "model.minutes=0.5"],
    "rlu": [ONE, *LABELS, "trick=rlu"],
    "correct and smooth": [ONE, "model=mlp", "trick=correct_smooth"],
    "weights in one direction": [ONE, *WEIGHTS, "dataset.directed=true", "model.direction=in"],
    "weighted gcn": [ONE, "model=gcn", *WEIGHTS],
    "directed gcn": [ONE, "model=gcn", *BOTH],
    "directed trees": ["model=trees", *BOTH],
    "structure": [ONE, "dataset.features=structural"],
    "values": [ONE, "dataset.edge_values=amount"],
    "diffusion": [ONE, "+dataset.append=diffusion"],
    "random walks": [ONE, "transform=random_walk"],
    **{name: [ONE, f"model={name}"] for name in ("sagn", "s2gc", "gat", "appnp", "gprgnn", "jknet", "gcnii", "phgcn")},
}
CASES = [*QUICK_CASES, *(pytest.param(name, marks=pytest.mark.full) for name in SLOW_CASES)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_the_whole(edges, nodes, tmp_path):
    folders = sorted(tmp_path.glob("outputs/*_seed*"))
    whole = predict(edges, folders, "predict.probabilities=true", nodes=nodes)
    return whole.filter(like="probability of")


@pytest.mark.parametrize("case", CASES)
def test_added_rows_get_what_the_whole_grown_graph_gives_them(case, tmp_path):
    nodes, edges = chain()
    predictor = fit(edges, *QUICK, *(QUICK_CASES | SLOW_CASES)[case], nodes=nodes, label="kind")
    before = predictor.predict_proba()
    np.testing.assert_allclose(before, on_the_whole(edges, nodes, tmp_path), atol=1e-5)
    predictor.save("saved")
    for seed, each in enumerate([predictor, predictor, Predictor.load("saved")]):
        new_rows, new_edges = addition(nodes, edges, seed)
        expected = on_the_whole(*grown(nodes, edges, new_rows, new_edges)[::-1], tmp_path)
        found = each.predict_proba(new_edges, nodes=new_rows)
        assert list(found.index) == list(new_rows["id"])
        np.testing.assert_allclose(found, expected.loc[found.index], atol=1e-4)
        pd.testing.assert_frame_equal(each.predict_proba(), before)
    each.predict(new_edges, nodes=new_rows, keep=True)
    np.testing.assert_allclose(each.predict_proba().loc[expected.index], expected, atol=1e-4)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    nodes, edges = chain()
    return fit(edges, *QUICK, ONE, "model=sage", nodes=nodes, label="kind", output=tmp_path_factory.mktemp("runs"))


def test_a_local_model_reads_a_small_part_and_the_cache_does_not_grow(fitted, monkeypatch):
    sizes, new_view = [], loaded_model.new_view
    monkeypatch.setattr(loaded_model, "new_view", lambda *a: sizes.append(a[1].graph.num_nodes) or new_view(*a))
    cache = fitted._served[0].graph.workspace.cache
    before = cache.names()
    fitted.predict(*addition(*chain(), 0)[1:], nodes=addition(*chain(), 0)[0])
    assert 0 < max(sizes) < 200
    assert cache.names() == before


def test_edges_alone_answer_for_their_ends_and_a_row_alone_needs_no_edge(fitted, tmp_path):
    nodes, edges = chain()
    again = fitted.predict_proba(edges[:2].rename(columns={"source": "target", "target": "source"}))
    assert list(again.index) == ["n0", "n1", "n2"]
    np.testing.assert_allclose(again, fitted.predict_proba()[:3], atol=1e-5)
    alone = nodes[:1].assign(id="alone")
    expected = fitted.on(edges, nodes=pd.concat([nodes, alone])).predict_proba().loc[["alone"]]
    np.testing.assert_allclose(fitted.predict_proba(edges[:0], nodes=alone), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows, edges: (rows[:0], edges), "new.* is not in the node table.* Give that node a row"),
        (lambda rows, edges: (rows.drop(columns="age"), edges), "has no column age, which the model was trained on"),
        (lambda rows, edges: (rows.drop(columns="id"), edges), "has no column id, which holds the nodes' ids"),
        (lambda rows, edges: (pd.concat([rows, rows]), edges), "is also on row"),
        (lambda rows, edges: ({"people": rows}, edges), "has no table of nodes named people"),
    ],
)
def test_a_mistake_in_an_addition_is_named_and_changes_nothing(fitted, change, message):
    rows, edges = change(*addition(*chain(), 0))
    with pytest.raises(FarhopError, match=message):
        fitted.predict(edges, nodes=rows, keep=True)
    assert len(fitted.predict()) == 400


def test_several_tables_take_rows_of_any_type(tmp_path):
    users, random = chain()[0], np.random.default_rng(0)
    shops = pd.DataFrame({"shop_id": [f"s{n}" for n in range(30)], "size": random.normal(size=30)})
    visits = pd.DataFrame({"user_id": users["id"].repeat(2), "shop_id": random.choice(shops["shop_id"], 800)})
    predictor = fit({"visits": visits}, *QUICK, ONE, nodes={"users": users, "shops": shops}, label="kind")
    new = {"users": users[:1].assign(id="u", kind=None), "shops": shops[:1].assign(shop_id="s")}
    further = pd.DataFrame({"user_id": ["u", "u", "n7"], "shop_id": ["s", "s3", "s"]})
    tables = {"users": pd.concat([users, new["users"]]), "shops": pd.concat([shops, new["shops"]])}
    expected = on_the_whole({"visits": pd.concat([visits, further])}, tables, tmp_path)
    np.testing.assert_allclose(predictor.predict_proba(further, nodes=new), expected.loc[["u"]], atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_arrays_take_further_and_changed_rows(form, tmp_path):
    random, edges = np.random.default_rng(0), np.c_[np.arange(301), np.arange(1, 302)]
    features = (random.random((302, 40)) < 0.08).astype(np.float32)
    labels, old = np.r_[-1, np.arange(1, 300) // 20 % 2, -1, -1], features[:300].copy()
    predictor = fit(edges[:299], *QUICK, ONE, features=form(old), labels=labels[:300])
    old[:], features[0] = 0, features[5]
    found = predictor.predict_proba(edges[299:], nodes=[301, 0, 300], features=form(features[[301, 0, 300]]))
    whole = predict(
        edges, list(tmp_path.glob("outputs/*_seed0")), "predict.probabilities=true", features=form(features)
    )
    np.testing.assert_allclose(found, whole.filter(like="probability").loc[[301, 0, 300]], atol=1e-4)
    assert list(predictor.predict(features=features[300:]).index) == [300, 301]
    with pytest.raises(FarhopError, match="go on from 300"):
        predictor.predict(nodes=[305], features=features[:1])


def test_the_command_adds_files_to_a_saved_predictors_graph(fitted, farhop, tmp_path):
    rows, edges = addition(*chain(), 1)
    rows.rename(columns=str.upper).to_csv("new rows.csv", index=False, sep=";")
    edges.to_csv("edges.csv", index=False)
    fitted.save("saved")
    done = farhop("task=predict", "checkpoint=saved", "predict.new_nodes=new rows.csv", "predict.new_edges=edges.csv")
    assert done.code == 0, done.err
    written = pd.read_csv(done.out.strip(), index_col="node_id")
    pd.testing.assert_frame_equal(written, fitted.predict(edges, nodes=rows), check_dtype=False, atol=1e-5)


def test_a_final_model_reads_the_graph_with_its_own_encoding(tmp_path):
    nodes, edges = chain()
    predictor = fit(edges, *QUICK, ONE, "split.inductive=true", "predictions=true", nodes=nodes, label="kind")
    written = pd.read_csv(next(tmp_path.glob("outputs/*/predictions.csv")), index_col="node_id")
    pd.testing.assert_frame_equal(predictor.predict(), written, check_dtype=False, atol=1e-5)


def test_an_empty_batch_has_an_empty_answer(fitted):
    nodes, edges = chain()
    assert fitted.predict(edges[:0], nodes=nodes[:0]).shape == (0, 2)


class Linear(torch.nn.Module):
    def __init__(self, num_features, num_classes):
        super().__init__()
        self.layer = torch.nn.Linear(num_features, num_classes)

    def forward(self, x):
        return self.layer(x)


def dated(nodes, edges):
    days = pd.date_range("2020-01-01", periods=len(edges))
    return nodes.assign(born=days[: len(nodes)]), edges.assign(day=days)


def worded(nodes, edges):
    return nodes.assign(
        note=[f"a {soil} plot of row {row % 37} and {row % 11}" for row, soil in enumerate(nodes["soil"])]
    ), edges


FORMS = {
    "dates": (dated, {"dataset__time": "born", "dataset__edge_time": "day", "dataset__edge_values": "amount"}),
    "timed model": (dated, {"dataset__time": "born", "model": "hgt", "model__relative_time": True}),
    "words": (worded, {"dataset__texts": ["note"], "dataset__max_columns": 8, "trick": ["rlu", "scr"]}),
    "several labels": (lambda n, e: (n.assign(kind=n["kind"] + np.where(n["age"] > 0, "|old", "")), e), {}),
    "index": (lambda n, e: (n.set_index("id"), e), {}),
    "unlisted": (lambda n, e: (n.drop(index=[7, 397]), e), {"dataset__unknown_nodes": "add"}),
    "own model": (lambda n, e: (n, e), {"model": Linear}),
}


@pytest.mark.full
@pytest.mark.parametrize("form", FORMS)
def test_the_last_rows_of_any_table_can_come_later(form, tmp_path):
    change, settings = FORMS[form]
    nodes, edges = change(*chain())
    is_later = edges[["source", "target"]].isin([f"n{number}" for number in range(396, 400)]).any(axis=1)
    count, own = 3 if form == "unlisted" else 4, {"model": Linear} if form == "own model" else {}
    fit(edges[~is_later], *QUICK, ONE, nodes=nodes[:-count], label="kind", **settings).save("saved")
    found = Predictor.load("saved", **own).predict_proba(pd.concat([edges[is_later], edges[:5]]), nodes=nodes[-count:])
    whole = predict(edges, list(tmp_path.glob("outputs/*_seed0")), "predict.probabilities=true", nodes=nodes, **own)
    np.testing.assert_allclose(found, whole.filter(like="probability").loc[found.index], atol=1e-4)
