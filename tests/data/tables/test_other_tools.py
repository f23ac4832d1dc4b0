"""Tables as other tools write them: each is read right, or refused with advice that leads to the right graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from exports import Sample, following, write

from farhop.data import FarhopError


def spaced(rows, separator=" "):
    return [separator.join(map(str, row)) for row in rows]


def shuffled_matrix(sample):
    order = np.random.default_rng(0).permutation(sample.ids)
    nx.to_pandas_adjacency(sample.graph).loc[order, order[::-1]].to_csv("edges.csv")


def in_one_file(sample):
    pd.concat([sample.nodes.astype({"topic": str}), sample.edges]).to_csv("nodes.csv", index=False)
    return ["edges=nodes.csv", "id=id"]


# How the sample is written over its plain files, the ids' form, and the words of the first refusal, if there is one.
SHAPES = {
    "square matrix": (lambda s: np.savetxt("edges.csv", s.matrix.toarray() > 0, "%d", ","), "{}", "square matrix"),
    "pandas' matrix": (lambda s: pd.DataFrame(s.matrix.toarray()).to_csv("edges.csv"), "{}", "square matrix"),
    "numbered matrix": (lambda s: pd.DataFrame(s.matrix.toarray()).to_csv("edges.csv"), "n{}", "square matrix"),
    "named matrix": (shuffled_matrix, "n{}", "square matrix"),
    "adjacency list": (lambda s: nx.write_adjlist(s.graph, "edges.csv"), "{}", "adjacency list"),
    "both ways": (lambda s: write("edges.csv", spaced([[n, *s.graph[n]] for n in s.graph], ",")), "n{}", "adjacency"),
    "counted from 1": (lambda s: write("edges.csv", spaced(s.pairs + 1)), "{}", "one more than an id"),
    "rows for ids": (lambda s: write("edges.csv", spaced(s.pairs)), "n{}", "rows from 0"),
    "R's rows for ids": (lambda s: write("edges.csv", spaced(s.pairs + 1)), "n{}", "rows from 1"),
    "row numbers twice": (
        lambda s: (s.nodes.rename(columns={"id": "name"}).to_csv("nodes.csv"), s.edges.to_csv("edges.csv"))[0],
        "n{}",
        None,
    ),
    "unnamed columns": (lambda s: pd.DataFrame(s.pairs).to_csv("edges.csv"), "{}", None),
    "a header of numbers": (
        lambda s: pd.DataFrame(s.edges.to_numpy()).to_csv("edges.csv", index=False),
        "n{}",
        "a header",
    ),
    "row numbers, no header": (lambda s: s.edges.to_csv("edges.csv", header=False), "{}", None),
    "a commented header": (
        lambda s: write("edges.csv", ["# of genes", "#to\tscore\tfrom", *(f"{b}\t1\t{a}" for a, b in s.pairs)]),
        "{}",
        None,
    ),
    "one file": (in_one_file, "{}", None),
    "no header": (lambda s: s.nodes.to_csv("nodes.csv", sep="\t", header=False, index=False), "{}", "no header"),
    "no header, text ids": (lambda s: s.nodes.to_csv("nodes.csv", header=False, index=False), "n{}", "no header"),
    "one other encoding": (lambda s: s.nodes.to_csv("nodes.csv", index=False, encoding="cp1252"), "é{}", "not utf-8"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_advice_leads_to_the_right_graph(shape, read):
    change, names, refusal = SHAPES[shape]
    sample = Sample(names=names)
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    dataset, refusals = following(read, *change(sample) or ())
    sample.assert_is(dataset)
    assert bool(refusals) == bool(refusal)
    assert not refusal or refusal in refusals[0]
    assert "unknown_nodes" not in str(refusals)


@pytest.mark.parametrize("policy", ["refuse", "add", "drop"])
def test_ends_that_match_another_way_are_never_added_or_dropped(policy, read):
    sample = Sample()
    sample.nodes.assign(serial=np.arange(40) + 20).to_csv("nodes.csv", index=False)
    for edges, setting, advice in [(sample.pairs, "id=serial", "id=id"), (sample.pairs + 1, "id=id", "shift=-1")]:
        write("edges.csv", spaced(edges))
        with pytest.raises(FarhopError, match=f"from column {setting[3:]} .* columns 1 and 2 .*dataset.{advice}"):
            read(setting, f"unknown_nodes={policy}")
        sample.assert_is(read(advice, "ignore=serial", f"unknown_nodes={policy}"))


def test_named_ends_and_a_header_of_numbers_are_trusted(read):
    sample = Sample(size=6, names="n{}")
    sample.nodes.set_axis(["id", 0, 1, 2, 3], axis=1).to_csv("nodes.csv", index=False)
    sample.edges[:6].assign(a=1, b=2, c=3, d=4).to_csv("edges.csv", index=False)
    assert read("label=3").graph.edges.tolist() == sample.pairs[:6].tolist()


def test_ends_in_other_columns_are_named(read):
    sample = Sample()
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.set_axis(["u", "v"], axis=1).assign(source="web", target="mobile").to_csv("edges.csv", index=False)
    dataset, (refusal,) = following(read)
    assert "from columns source and target of edges.csv. The columns u and v hold" in refusal
    sample.assert_is(dataset)


def test_nodes_that_are_really_missing_can_be_added(read):
    sample = Sample()
    sample.nodes[:25].to_csv("nodes.csv", index=False)
    write("edges.csv", spaced(np.c_[sample.pairs, sample.pairs[:, 0] % 3]))
    dataset, (refusal,) = following(read)
    assert "unknown_nodes=add" in refusal
    assert (dataset.graph.num_nodes, dataset.graph.num_edges) == (40, len(sample.pairs))


def test_a_node_table_may_list_only_a_few_labelled_nodes(read):
    sample = Sample(size=200)
    sample.nodes[:40].to_csv("nodes.csv", index=False)
    write("edges.csv", spaced(np.c_[sample.pairs, sample.pairs[:, 0] % 3]))
    dataset = read("unknown_nodes=add")
    assert np.array(dataset.node_ids, int)[dataset.graph.edges].tolist() == sample.pairs.tolist()
    # Row numbers pass for ids as often as the ends do.
    sample.edges.to_csv("edges.csv", header=False)
    with pytest.raises(FarhopError, match="Cannot tell which two columns"):
        read("unknown_nodes=add")


def test_a_graph_that_looks_wrong_stops_unless_it_is_meant(read):
    sample = Sample(names="n{}")
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.map(str.upper).to_csv("edges.csv", index=False)
    with pytest.raises(FarhopError, match=r"The ids begin 'n0'.* and the ends 'N0'") as refusal:
        read()
    assert "unknown_nodes" not in str(refusal.value)
    with pytest.raises(FarhopError, match=r"no node seems to be missing.*misspelt"):
        read("unknown_nodes=add")
    sample.edges.map("other {}".format).to_csv("edges.csv", index=False)
    with pytest.raises(FarhopError, match=r"40 of the 40 labelled nodes would have no edge.*column id.*check_graph"):
        read("unknown_nodes=add")
    assert read("check_graph=false", "unknown_nodes=add").graph.num_nodes == 80

    sample.edges.assign(a=1.5, b=2.5, c=3.5).to_csv("edges.csv", index=False, header=False)
    with pytest.raises(FarhopError, match=r"60% of its cells would go unused.*columns 1 and 2"):
        read()
    sample.assert_is(read("source=1", "target=2"))
    sample.assert_is(read("check_graph=false"))
    write("edges.csv", spaced(sample.edges.to_numpy().T))
    with pytest.raises(FarhopError, match="a row of sources above a row of targets"):
        read()


@pytest.mark.parametrize("names", ["{}", "n{}"])
@pytest.mark.parametrize(
    "options",
    [{"header": False, "index": False}, {"index": False, "sep": ";", "decimal": ","}, {}, {"header": list("k012")}],
)
def test_features_are_joined_by_id(names, options, read):
    sample = Sample(names=names)
    sample.nodes[["id", "topic"]].to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    features = sample.nodes.drop(columns="topic").sample(frac=1, random_state=0)
    features.to_csv("x.csv", **{"index": not options.get("header")} | options)
    sample.assert_is(read("features=x.csv"))


def test_a_table_of_features_may_lack_nodes_and_never_brings_the_label(read, capsys):
    sample = Sample(names="n{}")
    sample.nodes[["id", "topic"]].to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    sample.nodes[::-1][2:].to_csv("x.csv", index=False)
    features = read("features=x.csv", "ignore=c").features
    assert features.shape == (40, 4)
    assert features[:, 1].tolist() == [0] * 38 + [1] * 2
    assert "no row for 2 of 40 nodes" in capsys.readouterr().err
    sample.nodes.astype({"a": object}).replace({sample.x[38, 0]: "oops"})[::-1].to_csv("x.csv", index=False)
    with pytest.raises(FarhopError, match=r"x\.csv, line 3: 'oops' in column a"):
        read("features=x.csv")
    sample.nodes.assign(id=range(40)).to_csv("x.csv", index=False)
    with pytest.raises(FarhopError, match=r"ids in column id of nodes\.csv are not in column id of x\.csv"):
        read("features=x.csv")


@pytest.mark.parametrize(
    ("cell", "refusal"),
    [
        (lambda row: repr(list(row)), None),
        (lambda row: repr(row.astype(np.float32)), None),
        (lambda row: f"tensor({row.tolist()}, device='cuda:0')", None),
        (lambda row: np.array2string(np.tile(row, 400)), "cut short when it was printed"),
        (lambda row: " ".join(f"{index}:{value}" for index, value in enumerate(row)), "mostly numbers"),
        (lambda row: f"{abs(row[0]):.3f} {'kg' if row[1] > 0 else 'lb'}", "lacks the .. that others have"),
        (lambda row: ",".join(str(int(abs(150 * value))) for value in row if abs(value) > 0.2), "dataset.texts=x"),
    ],
)
def test_numbers_are_never_read_as_words_unasked(cell, refusal, read):
    sample = Sample()
    sample.nodes[["id", "topic"]].assign(x=list(map(cell, sample.x))).to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)
    if refusal is None:
        np.testing.assert_allclose(read().features, sample.x, atol=1e-6)
        return
    with pytest.raises(FarhopError, match=refusal):
        read()
    sample.assert_is(read("texts=x"), features=False)


def test_percentages_are_shares(read):
    write("edges.csv", ["a,b"])
    write("nodes.csv", ["id;share;topic", "a;60%;x", "b;12,5 %;y", "c;0;y", "d;0%;y", "e;0%;y"])
    assert read().features[:, 0].tolist() == pytest.approx([0.6, 0.125, 0, 0, 0])
    write("nodes.csv", ["id;share;topic", "a;60%;x", "b;12;y"])
    with pytest.raises(FarhopError, match="line 3: '12' in column share lacks the %"):
        read()
