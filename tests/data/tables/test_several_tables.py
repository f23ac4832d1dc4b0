"""Graphs of several types from tables, and ends or dates that only look alike. All tables are generated."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import load
from tables import predictions_in

from farhop.data import FarhopError
from farhop.data.graph import Sight
from farhop.data.typed_features import merged
from farhop.runner import grid, load_dataset, predict, run

USERS, PRODUCTS, DAY = 120, 30, 86_400
SHOP = "nodes=[users.csv,products.csv]", "edges=[purchases.csv]"
QUICK = (
    "model=sgc",
    "model.hops=1",
    "train.epochs=40",
    "train.lr=0.2",
    "auto.tries=1",
    "split=random",
    "wandb.mode=disabled",
)


def shop():
    """A user's taste shows only in the products that they buy. Users and products are both numbered from 0."""
    random, users, products = np.random.default_rng(0), np.arange(USERS), np.arange(PRODUCTS)
    buyers = users.repeat(4)
    bought = 3 * random.integers(PRODUCTS // 3, size=len(buyers)) + buyers % 3
    joined = 1_600_000_000 + DAY * random.permutation(USERS)
    tables = {
        "users": {"id": users, "age": random.normal(size=USERS), "label": np.array(list("abc"))[users % 3]},
        "products": {"product_id": products, "shelf": np.array(list("pqr"))[products % 3]},
        "purchases": {"user_id": buyers, "product_id": bought, "amount": random.integers(1, 9, len(buyers))},
    }
    tables["users"]["joined"] = joined
    tables["purchases"]["paid"] = joined[buyers] + DAY * random.integers(9, size=len(buyers))
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


@pytest.fixture
def read(workspace, tmp_path, monkeypatch):
    """Writes the shop, with any tables in place of its own."""
    monkeypatch.chdir(tmp_path)

    def read(*settings, **tables):
        for name, frame in (shop() | tables).items():
            pd.DataFrame(frame).to_csv(f"{name}.csv", index=False)
        return load(workspace, "dataset=table", *(f"dataset.{each.removeprefix('dataset.')}" for each in settings))

    return read


def edges_of(dataset, name):
    spans = [span for relation, span in dataset.graph.schema.edge_spans.items() if relation[1] == name]
    return [tuple(dataset.node_ids[end] for end in edge) for span in spans for edge in dataset.graph.edges[span]]


def advice_in(error):
    return [shlex.split(each)[0] for each in re.findall(r"'dataset\.\S+'", str(error.value))]


@pytest.mark.parametrize(
    "settings",
    [
        SHOP,
        ["nodes={products: products.csv, users: users.csv}", "edges={purchases: purchases.csv}"],
        ["nodes.users=users.csv", "nodes.products=products.csv", "edges.purchases=purchases.csv"],
    ],
)
def test_each_table_is_a_type_with_its_own_ids_and_columns(read, settings, capsys):
    dataset, purchases = read(*settings, "ignore=joined"), shop()["purchases"]
    assert dataset.graph.schema.nodes == {"users": USERS, "products": PRODUCTS}
    assert edges_of(dataset, "purchases") == [(f"{u}", f"products/{p}") for u, p in purchases.values[:, :2]]
    assert {name: each.shape[1] for name, each in dataset.features.by_type.items()} == {"users": 1, "products": 3}
    assert dataset.feature_names == ["age", "shelf", "shelf", "shelf"]
    assert "user_id to product_id, which join users and products" in capsys.readouterr().err


@pytest.mark.parametrize("names", [("user_id", "movie_id"), ("movieId", "userId"), ("customer", "product")])
@pytest.mark.parametrize("policy", ["refuse", "add"])
def test_two_kinds_of_id_beside_one_table_stay_apart(read, names, policy, capsys):
    ends = shop()["purchases"].iloc[:, [1, 0] if names[0] == "movieId" else [0, 1]].set_axis(names, axis=1)
    dataset = read("nodes=users.csv", "edges=purchases.csv", f"unknown_nodes={policy}", purchases=ends)
    assert list(dataset.graph.schema.nodes.values()) == [USERS, PRODUCTS]
    assert "is another kind of id" in capsys.readouterr().err


def test_unknown_kinds_of_id_are_asked_about_and_each_answer_works(read):
    tables, files = {"purchases": shop()["purchases"].rename(columns={"product_id": "sku_id"})}, ["nodes=users.csv"]
    with pytest.raises(FarhopError, match="named as two kinds of id") as error:
        read(*files, "edges=purchases.csv", **tables)
    apart, _, as_one = advice_in(error)
    assert read(*files, "edges=purchases.csv", apart, **tables).graph.num_nodes == USERS + PRODUCTS
    assert read(*files, "edges=purchases.csv", as_one, **tables).graph.num_nodes == USERS


@pytest.mark.parametrize("names", [("user_id", "friend_id"), ("payer_id", "payee_id"), ("user_a", "user_b")])
def test_roles_are_no_kinds_of_id(read, names):
    ends = shop()["purchases"].iloc[:, :2].set_axis(names, axis=1)
    assert read("nodes=users.csv", "edges=purchases.csv", purchases=ends).graph.schema is None


def test_numbers_never_tell_an_ends_type_but_words_do(read):
    tables = shop()
    tables["purchases"] = tables["purchases"].iloc[:, :2].set_axis(["source", "target"], axis=1)
    with pytest.raises(FarhopError, match=r"Set dataset\.tables\.purchases\.end_types="):
        read(*SHOP, **tables)
    named = read(*SHOP, "tables.purchases.end_types=[user,products]", **tables)
    for table, column, prefix in [
        ("users", 0, "u"),
        ("products", 0, "p"),
        ("purchases", 0, "u"),
        ("purchases", 1, "p"),
    ]:
        tables[table].isetitem(column, prefix + tables[table].iloc[:, column].astype(str))
    assert read(*SHOP, **tables).graph.key == named.graph.key


def test_an_unknown_end_is_refused_added_or_dropped_in_its_own_type(read):
    tables = {"products": shop()["products"][:-1]}
    with pytest.raises(FarhopError, match=r"'29' in column product_id.*dataset\.tables\.purchases\.unknown_nodes=add"):
        read(*SHOP, **tables)
    assert read(*SHOP, "tables.purchases.unknown_nodes=add", **tables).graph.key == read(*SHOP).graph.key
    assert read(*SHOP, "unknown_nodes=drop", **tables).graph.num_edges == sum(shop()["purchases"].product_id < 29)


def test_weights_direction_and_dates_are_each_tables_own(read):
    pairs, purchases = {"source": [1, 2, 0], "target": [0, 3, 4]}, shop()["purchases"]
    settings = [f"tables.{name}.end_types=[users,users]" for name in ("friends", "follows")]
    settings += ["edges=[purchases.csv,friends.csv,follows.csv]", "tables.follows.directed=true", "weight=amount"]
    dataset = read(SHOP[0], *settings, "edge_time=paid", friends=pairs, follows=pairs)
    assert edges_of(dataset, "follows") == [("1", "0"), ("2", "3"), ("0", "4")]
    assert len(set(edges_of(dataset, "friends"))) == 6
    assert dataset.graph.weights.tolist() == [purchases.amount.mean()] * 9 + purchases.amount.tolist()
    assert Sight(np.arange(USERS + PRODUCTS), 0).edges_of(dataset.graph).sum() == 9
    assert dataset.times("")[:USERS].tolist() == purchases.groupby("user_id").paid.min().tolist()


def test_links_make_a_node_of_each_value_and_no_clique(read):
    films = {
        "director": ["Ann", "Bo", "ann", None],
        "actor_1": ["Bo", "Cy|Di", "Cy", "Bo"],
        "actor_2": [None, "Bo", None, None],
        "length": [90, 95, 80, 99],
        "label": list("abab"),
    }
    dataset = read("nodes=films.csv", "link_by=[director,actor_1,actor_2]", films=films)
    assert dataset.graph.schema.nodes == {"nodes": 4, "actor": 3, "director": 2}
    assert edges_of(dataset, "director") == [("0", "director/ann"), ("1", "director/bo"), ("2", "director/ann")]
    assert (len(edges_of(dataset, "actor")), dataset.feature_names) == (6, ["length"])
    shared = read("nodes=films.csv", "link_by={person: [director,actor_1,actor_2]}", films=films)
    assert (shared.graph.schema.nodes["person"], len(shared.graph.schema.relations)) == (4, 2)
    for column, cause in [("label", "holds the labels"), ("directer", "no column directer")]:
        with pytest.raises(FarhopError, match=cause):
            read("nodes=films.csv", f"link_by={column}", films=films)


def test_a_foreign_key_is_a_link_and_a_count_is_none(read):
    users = shop()["users"].assign(product_id=np.arange(USERS) % 7, products=np.arange(USERS) % 5)
    dataset = read(SHOP[0], "ignore=joined", users=users)
    assert edges_of(dataset, "product") == [(f"{user}", f"products/{user % 7}") for user in range(USERS)]
    assert set(dataset.feature_names) == {"age", "products", "shelf"}
    with pytest.raises(FarhopError, match="No edges lead from users to products"):
        read(SHOP[0], "link_by=products_of", users=shop()["users"].assign(products_of="x"))


@pytest.mark.parametrize(
    "settings", [[*SHOP, "edge_values=amount"], ["nodes=users.csv", "edges=purchases.csv"]], ids=["values", "means"]
)
def test_what_training_sees_owes_nothing_to_later_rows(read, settings):
    def seen(tables):
        dataset, limit = read(*settings, "time=joined", "edge_time=paid", **tables), 1_600_000_000 + 60 * DAY
        sight = Sight(np.flatnonzero(~(dataset.times("") >= limit)), limit)
        dataset, visible = dataset.seen_in([sight])
        early = merged(visible[0] if visible else dataset.features, sight)
        return np.asarray(dataset.features), early[sight.nodes]

    changed = shop()
    changed["users"].loc[changed["users"].joined >= 1_600_000_000 + 60 * DAY, "age"] += 5
    changed["purchases"].loc[changed["purchases"].paid >= 1_600_000_000 + 60 * DAY, "amount"] += 50
    (whole, early), (other_whole, other_early) = seen(shop()), seen(changed)
    assert np.array_equal(early, other_early)
    assert not np.array_equal(whole, other_whole)


@pytest.mark.parametrize("spelling", ["{:.1f}", "{:.2f}", "{:.18e}"])
@pytest.mark.parametrize("table", ["users", "purchases"])
def test_ids_written_as_floats_find_their_nodes(read, spelling, table):
    tables, settings = shop(), ("nodes=users.csv", "edges=purchases.csv", "unknown_nodes=add")
    tables["purchases"] = tables["purchases"].iloc[:, :2].set_axis(["source", "target"], axis=1)
    clean = read(*settings, **tables)
    tables[table].isetitem(0, tables[table].iloc[:, 0].map(spelling.format))
    assert read(*settings, **tables).graph.key == clean.graph.key


@pytest.mark.parametrize(("spelling", "cause"), [("00{}", "Write them alike"), ("1.2345{}E+11", "lost digits")])
def test_respelt_ids_are_never_added_as_nodes(read, spelling, cause):
    ends = {"source": np.arange(USERS), "target": [*map(spelling.format, np.arange(USERS) % 9)]}
    for policy in ("refuse", "add"):
        with pytest.raises(FarhopError, match=cause) as error:
            read("nodes=users.csv", "edges=purchases.csv", f"unknown_nodes={policy}", purchases=ends)
        assert "unknown_nodes=add" not in str(error.value)


def test_times_in_other_units_are_converted_or_refused(read):
    def dated(times):
        return read(*SHOP, "time=joined", "edge_time=paid", purchases=purchases.assign(paid=times))

    purchases = shop()["purchases"]
    for factor in (1000, 10**9, np.resize([1, 1000], len(purchases))):
        assert np.allclose(dated(purchases.paid * factor).graph.times, purchases.paid, 1e-12)
    dates = dated(pd.to_datetime(purchases.paid, unit="s"))
    assert np.allclose(dates.times("")[:USERS] * DAY, shop()["users"].joined, 1e-12)
    with pytest.raises(FarhopError, match="Write both in one unit"):
        dated(1970 + purchases.paid // (365 * DAY))
    dated(purchases.paid + 999 * DAY)
    with pytest.raises(FarhopError, match="Training would see no edge"):
        load_dataset("table", *(f"dataset.{each}" for each in (*SHOP, "time=joined", "edge_time=paid")), "split=time")


def test_files_are_trained_by_time_and_a_grown_shop_is_predicted_from_elsewhere(read, farhop, monkeypatch):
    tables = shop()
    read(*SHOP, users=tables["users"][:-9], purchases=tables["purchases"][:-36])
    settings = "nodes={users: users.csv, products: products.csv}", SHOP[1], "time=joined", "edge_values=amount"
    trained = farhop(
        "dataset=table",
        *(f"dataset.{each}" for each in settings),
        "model=sehgnn",
        "train.epochs=60",
        "predictions=true",
    )
    assert (trained.result["protocol"]["split"], trained.result["test"]) == ("time", 1)
    assert list(predictions_in(trained.folder)) == list(map(str, range(USERS - 9)))
    Path("new").mkdir()
    monkeypatch.chdir("new")
    tables["users"].drop(columns="label").to_csv("all.csv", index=False)
    tables["purchases"].to_csv("bought.csv", index=False)
    new = "dataset=table", "dataset.nodes.users=all.csv", "dataset.edges.purchases=bought.csv"
    predicted = predictions_in(Path(farhop("task=predict", f"checkpoint={trained.folder}", *new).out.strip()).parent)
    assert [each["prediction"] for each in predicted.values()] == tables["users"].label.tolist()


def test_an_id_column_of_any_name_is_found_by_its_values(read):
    users = shop()["users"].rename(columns={"id": "person"})
    assert read(*SHOP, users=users).graph.key == read(*SHOP).graph.key
    with pytest.raises(FarhopError, match=r"set dataset\.tables\.users\.id=person"):
        read(*SHOP, "tables.users.id=joined", users=users)


def test_frames_go_by_name(tmp_path):
    tables, settings = shop(), (*QUICK, f"output={tmp_path}", "dataset.ignore=joined")
    edges = {("users", "buy", "products"): tables.pop("purchases").iloc[:, :2].set_axis(["a", "b"], axis=1)}
    results = run(edges, *settings, nodes=tables)
    predicted = predict(edges, results, f"output={tmp_path}", nodes=dict(reversed(tables.items())))
    assert predicted.prediction.to_dict() == tables["users"].set_index("id").label.to_dict()
    assert grid(edges, *settings, nodes=tables).without_edges.tolist() == [results[0]["without_edges"]["test"]]
