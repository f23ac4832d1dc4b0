"""Graph files, matrices and workbooks, as their own libraries write them."""

import gzip
import pickle
import struct
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from exports import Sample, following, write

from farhop.data import FarhopError


def workbook(sample):
    with pd.ExcelWriter("g.xlsx") as writer:
        pd.DataFrame([["Read me"]]).to_excel(writer, sheet_name="About")
        sample.nodes.to_excel(writer, sheet_name="Nodes", index=False, startrow=3, startcol=1)
        writer.sheets["Nodes"].write(1, 0, "A title")
        sample.edges.assign(weight=sample.weights).to_excel(writer, sheet_name="Edges", index=False)
    return "graph=g.xlsx"


def edges_by(name, write):
    return lambda sample: (write(sample, name), f"edges={name}")[1]


def whole_by(name, write):
    return lambda sample: (write(sample.graph, name), f"graph={name}")[1]


def weighted(sample):
    return sample.edges.assign(weight=sample.weights)


FORMATS = {
    "csv": edges_by("e.csv", lambda sample, name: weighted(sample).to_csv(name)),
    "tsv.gz": edges_by("e.tsv.gz", lambda sample, name: weighted(sample).to_csv(name, sep="\t", index=False)),
    "parquet": edges_by("e.parquet", lambda s, name: pl.DataFrame(weighted(s).to_dict("list")).write_parquet(name)),
    "feather": edges_by("e.feather", lambda s, name: pl.DataFrame(weighted(s).to_dict("list")).write_ipc(name)),
    "zip": edges_by("e.csv.zip", lambda sample, name: weighted(sample).to_csv(name)),
    "bz2": edges_by("e.csv.bz2", lambda sample, name: weighted(sample).to_csv(name)),
    "xz": edges_by("e.csv.xz", lambda sample, name: weighted(sample).to_csv(name)),
    "xlsx": workbook,
    "graphml": whole_by("g.graphml", nx.write_graphml),
    "graphml.gz": whole_by("g.GraphML.gz", nx.write_graphml),
    "gml": whole_by("g.gml", nx.write_gml),
    "gexf": whole_by("g.gexf", nx.write_gexf),
    "mtx": edges_by("g.mtx", lambda sample, name: scipy.io.mmwrite(name, sample.matrix)),
    "dense mtx": edges_by("g.mtx", lambda sample, name: scipy.io.mmwrite(name, sample.matrix.toarray())),
    "npz": edges_by("g.npz", lambda sample, name: scipy.sparse.save_npz(name, sample.matrix)),
    "mat": edges_by("g.mat", lambda sample, name: scipy.io.savemat(name, {"A": sample.matrix}, do_compression=True)),
    "square npy": edges_by("g.npy", lambda sample, name: np.save(name, sample.matrix.toarray())),
    "npy": edges_by("g.npy", lambda sample, name: np.save(name, np.c_[sample.pairs, sample.weights])),
    "edge_index npy, unweighted": edges_by("g.npy", lambda sample, name: np.save(name, sample.pairs.T)),
    "adjlist, unweighted": edges_by("g.adjlist", lambda sample, name: nx.write_adjlist(sample.graph, name)),
    "edgelist, unweighted": edges_by("g.edgelist", lambda s, name: nx.write_edgelist(s.graph, name, data=False)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_random_graphs_come_back_from_every_format(name, read):
    for seed, names in enumerate(["{}", "n{}", "Zoë_{}", "{}", "u-{:03}", "{}"]):
        sample = Sample(seed, np.random.default_rng(seed).integers(6, 260), names, directed=seed % 2 == 1)
        sample.nodes.to_csv("nodes.csv", index=False)
        has_weights = "unweighted" not in name
        settings = FORMATS[name](sample), f"directed={sample.directed}", *["weight=weight"] * has_weights
        sample.assert_is(read(*settings), has_weights)


def test_a_matlab_file_holds_a_whole_graph(read, capsys):
    sample = Sample()
    one_hot = scipy.sparse.csc_array(np.eye(3)[sample.labels] * (np.arange(40) > 0)[:, None])
    variables = {"network": sample.matrix, "group": one_hot, "X": scipy.sparse.csc_array(sample.x), "note": "hello"}
    scipy.io.savemat("g.mat", variables)
    dataset = read("graph=g.mat", "label=group")
    sample.labels[0] = -1
    sample.assert_is(dataset, features=False)
    np.testing.assert_allclose(dataset.features, sample.x, atol=1e-6)
    assert "note are not used" in capsys.readouterr().err
    scipy.io.savemat("g.mat", variables | {"other": sample.matrix @ sample.matrix})
    with pytest.raises(FarhopError, match=r"network, other\. Name it with dataset\.adjacency"):
        read("graph=g.mat", "label=group")
    assert read("graph=g.mat", "label=group", "adjacency=network").key == dataset.key


def test_a_graph_file_has_defaults_a_direction_and_repeated_edges(read, tmp_path):
    nodes = "".join(f'node [ id {node} label "n{node}" topic {node % 2} graphics [ x 1 ] ]' for node in range(3))
    edges = "edge [ source 0 target 1 ] edge [ source 0 target 1 ] edge [ source 2 target 1 ]"
    (tmp_path / "g.gml").write_text(f'Creator "me"\ngraph\n[ directed 1 {nodes} {edges} ]')
    dataset = read("graph=g.gml")
    assert (dataset.node_ids, dataset.features, dataset.direction_matters) == (["n0", "n1", "n2"], None, True)
    assert dataset.graph.edges.tolist() == [[0, 1], [0, 1], [2, 1]]
    graph = nx.Graph([("a", "b"), ("b", "c")], node_default={"topic": "usual"})
    graph.nodes["b"]["topic"] = "rare"
    nx.write_graphml(graph, "g.graphml")
    assert read("graph=g.graphml").labels.tolist() == [1, 0, 1]
    with pytest.raises(FarhopError, match=r"is undirected\. Leave out dataset\.directed"):
        read("graph=g.graphml", "directed=true")


def test_a_matrix_needs_to_know_whose_rows_it_has(read):
    sample, order = Sample(), np.random.default_rng(0).permutation(40)
    scipy.io.mmwrite("g.mtx", sample.matrix)
    sample.nodes.assign(id=np.arange(1, 41)).to_csv("nodes.csv", index=False)
    sample.assert_is(read("edges=g.mtx"), ids=[str(node + 1) for node in range(40)])
    sample.nodes.iloc[order].to_csv("nodes.csv", index=False)
    dataset, (refusal,) = following(read, "edges=g.mtx")
    assert "out of order" in refusal
    assert np.unique(np.sort(order[dataset.graph.edges]), axis=0).tolist() == sample.pairs.tolist()
    sample.nodes.drop(columns="id").to_csv("nodes.csv", index=False)
    sample.assert_is(following(read, "edges=g.mtx")[0])
    sample.nodes[1:].to_csv("nodes.csv", index=False)
    with pytest.raises(FarhopError, match=r"matrix of 40 nodes, and column id of nodes\.csv has 39"):
        read("edges=g.mtx")


def test_a_workbook_keeps_small_numbers_and_names_its_rows_and_sheets(read):
    sample = Sample()
    sample.nodes[["a", "b", "c"]] *= 1e-12
    sample.assert_is(read(workbook(sample)))
    sample.nodes.loc[2, "id"] = "0"
    with pytest.raises(FarhopError, match=r"g\.xlsx\[Nodes\], row 7: the id '0' is also on row 5"):
        read(workbook(sample))
    with pytest.raises(FarhopError, match=r"dataset\.edge_sheet\. Did you mean Edges"):
        read("graph=g.xlsx", "edge_sheet=Edge")


@pytest.mark.parametrize("ending", ["graphml", "gexf", "gml", "mtx", "mat", "npy", "npz", "xlsx"])
def test_a_damaged_file_is_named_and_a_pickle_is_not_loaded(ending, read, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    Sample().nodes.to_csv("nodes.csv")
    (tmp_path / f"g.{ending}").write_bytes(pickle.dumps(Trap(), protocol=0))
    with pytest.raises(FarhopError, match=f"g.{ending} is not a whole"):
        read(f"edges=g.{ending}")
    assert not (tmp_path / "sprung").exists()


def test_xml_reads_no_other_file(read, tmp_path):
    (tmp_path / "secret").write_text("x")
    nx.write_graphml(Sample().graph, "g.graphml")
    head, _, body = (tmp_path / "g.graphml").read_text().partition("\n")
    doctype = f'<!DOCTYPE graphml [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>'
    (tmp_path / "g.graphml").write_text(head + doctype + body.replace("</data>", "&e;</data>", 1))
    with pytest.raises(FarhopError, match="undefined entity"):
        read("graph=g.graphml")


def test_the_limits_hold_for_what_a_small_file_unfolds_to(read, tmp_path):
    Sample().nodes.to_csv("nodes.csv")
    write("g.mtx", ["%%MatrixMarket matrix array real general", "100000 100000", "1"])
    (tmp_path / "g.graphml.gz").write_bytes(gzip.compress(b" " * 10**6))
    with zipfile.ZipFile("g.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.npy", bytes(10**7))
    scipy.io.savemat("g.mat", {"A": np.zeros((1000, 1000))}, do_compression=True)
    with pd.ExcelWriter("g.xlsx") as writer:
        writer.book.add_worksheet().write_row(0, 0, ["a", "b"])
        writer.book.worksheets()[0].write(10**6, 10**4, 1)
    for name in ("g.mtx", "g.graphml.gz", "g.npz", "g.mat", "g.xlsx"):
        with pytest.raises(FarhopError, match=r"the limit for a table|Raise memory_gb"):
            read(f"edges={name}", memory=10**7)


def test_a_table_may_be_in_parts_or_in_an_archive(read, tmp_path):
    sample = Sample()
    sample.edges.to_csv("edges.csv", index=False)
    pl.DataFrame(sample.nodes.to_dict("list")).write_parquet("by_topic", partition_by="topic")
    assert sorted(read("nodes=by_topic").node_ids) == sorted(sample.nodes["id"])
    for folder in ("spark", "texts"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "_SUCCESS").touch()
    for index, rows in enumerate([sample.nodes[:15], sample.nodes[15:]]):
        pl.DataFrame(rows.to_dict("list")).write_parquet(f"spark/part-{index}.snappy.parquet")
        rows.to_csv(f"texts/part-{index}.csv.gz", index=False)
    with zipfile.ZipFile("n.zip", "w") as archive:
        archive.writestr("__MACOSX/._n.parquet", "")
        pl.DataFrame(sample.nodes.to_dict("list")).write_parquet("n.parquet")
        archive.write("n.parquet")
    for name in ("spark", "spark/*.parquet", "texts", "n.zip"):
        sample.assert_is(read(f"nodes={name}"))
    with zipfile.ZipFile("n.zip", "a") as archive:
        archive.write("edges.csv")
    sample.edges.to_csv("texts/edges.csv")
    (tmp_path / "n.tar.gz").touch()
    for name, message in [("n.zip", "zip archive of 2 files"), ("texts", "same header"), ("n.tar.gz", "Unpack it")]:
        with pytest.raises(FarhopError, match=message):
            read(f"nodes={name}")


@pytest.mark.parametrize("space", ["http://gexf.net/1.3", "http://www.gexf.net/1.3", "http://www.gexf.net/1.1draft"])
def test_gexf_as_gephi_writes_it(space, read, tmp_path):
    titles = '<attribute id="0" title="label" type="string"/><attribute id="1" title="s" type="short"/>'
    values = '<attvalues><attvalue for="0" value="{}"/><attvalue for="1" value="{}"/></attvalues>'
    nodes = "".join(f'<node id="{n}" label="{n}">{values.format("aba"[n], 10 * n)}</node>' for n in range(3))
    edges = '<edge source="0" target="1" weight="2.0"/><edge source="1" target="2"/>'
    body = f'<attributes class="node">{titles}</attributes><nodes>{nodes}</nodes><edges>{edges}</edges>'
    (tmp_path / "g.gexf").write_text(f'<gexf xmlns="{space}"><graph timeformat="dateTime">{body}</graph></gexf>')
    dataset = read("graph=g.gexf", "label=label")
    assert (dataset.labels.tolist(), dataset.graph.weights.tolist()) == ([0, 1, 0], [2, 1])
    np.testing.assert_allclose(dataset.features.ravel(), [-(1.5**0.5), 0, 1.5**0.5])


def test_gml_numbers_as_igraph_writes_them(read, tmp_path):
    values = ["5e-09", "-2E+3", "1.5e-3", "NaN"]
    nodes = "".join(f'node [ id {n} label "a {n}e5 b" p {value} ]\n' for n, value in enumerate(values))
    (tmp_path / "g.gml").write_text(f"graph [ {nodes} edge [ source 0 target 1 ] ]")
    dataset = read("graph=g.gml", "label=p", "target_kind=number")
    np.testing.assert_allclose(dataset.labels, [5e-9, -2e3, 1.5e-3, np.nan])
    assert (dataset.node_ids[1], dataset.features) == ("a 1e5 b", None)


def test_pajek_by_label_or_by_number(read):
    vertices = ["% a note", "*Vertices 3", '1 "c c" 0.1 0.2', '2 "b"', '3 "a"']
    write("g.net", [*vertices, "*Arcs", "*Edges", "1 2 2.5", "2 3 c Red"])
    write("nodes.csv", ["id,topic", "a,x", "b,y", "c c,x"])
    graph = read("edges=g.net").graph
    assert (graph.edges.tolist(), graph.weights.tolist(), graph.undirected) == ([[2, 1], [1, 0]], [2.5, 1], True)
    write("g.net", [*vertices, "*Arcslist", "1 2 3", "*Edges", "2 3"])
    write("nodes.csv", ["id,topic", "1,x", "2,y", "3,x"])
    assert read("edges=g.net").graph.edges.tolist() == [[0, 1], [0, 2], [1, 2], [2, 1]]
    write("g.net", [*vertices, "*Matrix", "0 1 1"])
    with pytest.raises(FarhopError, match=r"Pajek file \(it has a section \*Matrix"):
        read("edges=g.net")


def test_a_matlab_file_may_have_a_sparse_logical_matrix_and_objects(read, tmp_path):
    variables = {"A": scipy.sparse.eye(20_000, k=1, dtype=bool), "y": np.arange(20_000) % 2}
    scipy.io.savemat("g.mat", variables, do_compression=True)
    # An opaque variable: its flags, three names and an empty matrix.
    opaque = struct.pack("<4I", 6, 8, 17, 0) + 3 * struct.pack("<2H4s", 1, 4, b"MCOS") + struct.pack("<2I", 14, 0)
    with (tmp_path / "g.mat").open("ab") as file:
        file.write(struct.pack("<2I", 14, len(opaque)) + opaque)
    assert read("graph=g.mat", "label=y", memory=10**8).graph.num_edges == 19_999


def test_a_workbook_may_have_errors_and_a_far_blank_cell(read):
    sample = Sample()
    sample.nodes[["a", "b", "c"]] *= 1e-12
    sample.nodes["id"] = sample.nodes["id"].str.zfill(3)
    sample.edges.astype(str).apply(lambda ids: ids.str.zfill(3)).to_csv("edges.csv", index=False)
    sample.nodes.loc[4, "a"] = np.nan
    sample.nodes.to_csv("nodes.csv", index=False)
    with pd.ExcelWriter("n.xlsx") as writer:
        sample.nodes.to_excel(writer, index=False)
        writer.sheets["Sheet1"].write_formula(5, list(sample.nodes).index("a"), "=nothing", None, "#NAME?")
        writer.sheets["Sheet1"].write_blank(10**6, 1000, None, writer.book.add_format({"bold": True}))
    dataset, expected = read("nodes=n.xlsx", memory=10**8), read()
    assert dataset.node_ids == expected.node_ids
    np.testing.assert_allclose(dataset.features, expected.features, atol=1e-6)
