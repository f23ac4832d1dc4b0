"""Finding the nodes and edges in files as people save them."""

import gzip
import unicodedata

import polars as pl
import pytest
from tables import EDGES, NODES, content_of, read, read_files

from farhop.data import FarhopError
from farhop.data.formats import reading

SIZES = [[-0.3186], [0.3186], [-1.1503], [1.1503]]


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines())


def upper_header(text):
    header, _, body = text.partition("\n")
    return f"{header.upper()}\n{body}"


SAVED_AGAIN = {
    "semicolons and decimal commas": semicolons,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "byte-order mark": lambda text: f"\ufeff{text}",
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n  \n") + "," * text.split()[0].count(","),
    "a title": lambda text: f"My graph\n\n{text}",
    "a title that a spreadsheet padded": lambda text: f"My graph,,,\n,,,\n{text}",
    "export details": lambda text: f"Exported,2024-01-31\nby me\n\n{text}",
    "Excel's separator line": lambda text: f"sep=;\n{semicolons(text)}",
    "upper-case header": upper_header,
    "NumPy's header": lambda text: f"# {text}",
    "quotes": quoted,
    "spaces": lambda text: text.replace(",", " , "),
    "spaces before quotes": lambda text: quoted(text).replace(",", ", "),
    "a last separator": lambda text: text.replace("\n", ",\n"),
    "columns reversed": lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()),
    "thousands": lambda text: text.replace("1200.5", '"1,200.5"'),
    "German thousands": lambda text: semicolons(text).replace("1200,5", "1.200,5"),
    "French thousands": lambda text: semicolons(text).replace("1200,5", "1\u202f200,5"),
    "typographic minus": lambda text: text.replace("-3", "\u22123"),
    "a category's case": lambda text: text.replace("red", "Red", 1),
}


def test_ids_and_classes_stay_as_typed(workspace, tmp_path, capsys):
    ids, edges, features, labels, classes = content_of(read(workspace, tmp_path))
    assert (ids, edges) == (["007", "NA", "None", "7"], [[0, 1], [1, 2], [3, 0]])
    assert (labels, classes) == ([0, 1, 2, -1], ["cats", "dogs", "None"])
    assert [row[:1] for row in features] == [pytest.approx(row, abs=1e-2) for row in SIZES]
    assert [row[1:] for row in features] == [[0, 1], [1, 0], [0, 1], [1, 0]]
    said = capsys.readouterr().err
    assert "ids in id, labels in topic" in said
    assert "from column source to target" in said


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_files_saved_again_give_the_same_dataset(way, workspace, tmp_path):
    clean, change = read(workspace, tmp_path), SAVED_AGAIN[way]
    # In an edge list, that is a comment.
    edges = EDGES if way == "NumPy's header" else change(EDGES)
    assert read(workspace, tmp_path, nodes=change(NODES), edges=edges).key == clean.key


@pytest.mark.parametrize(
    "edges",
    [
        "007,NA\nNA,None\n7,007",
        "# Nodes: 4, edges: 3, more: 0\n# From\tTo\n007\tNA\n% another\nNA\tNone\n7\t007\n",
        "  007   NA 0.5\nNA\tNone  2\n7 007 7 \n",
        "Friends\n007,NA\nNA,None\n7,007\n",
        "007,knows,NA\nNA,knows,None\n7,likes,007\n",
        "when,page,linked\n1,007,NA\n2,NA,None\n3,7,007\n",
        ",dst,src,weight\n0,NA,007,1\n1,None,NA,\n2,007,7,1\n",
    ],
)
def test_edge_lists_with_no_header_comments_or_weights(edges, workspace, tmp_path):
    assert read(workspace, tmp_path, edges=edges).graph.edges.tolist() == [[0, 1], [1, 2], [3, 0]]


def test_one_edge_gaps_in_the_ids_and_nodes_without_edges(workspace, tmp_path):
    graph = read(workspace, tmp_path, nodes="id,topic\n9,a\n1,b\n4,a\n", edges="1,9\n").graph
    assert (graph.num_nodes, graph.edges.tolist(), graph.undirected) == (3, [[1, 0]], True)


def test_hashtags_are_ids_and_not_comments(workspace, tmp_path):
    dataset = read(workspace, tmp_path, nodes="tag,topic\n#a,x\n#b,y\n", edges="# a comment\n#a,#b\n#b,#a\n")
    assert dataset.graph.edges.tolist() == [[0, 1], [1, 0]]


def test_gzip_parquet_and_other_encodings(workspace, tmp_path):
    clean = read(workspace, tmp_path)
    (tmp_path / "edges.CSV.GZ").write_bytes(gzip.compress(EDGES.encode()))
    pl.read_csv(NODES.encode(), schema_overrides={"id": pl.String}).write_parquet(tmp_path / "n[1].parquet")
    pl.read_csv(EDGES.encode(), infer_schema=False).write_parquet(tmp_path / "e.parquet")
    for edges in ("edges.CSV.GZ", "e.parquet"):
        assert read_files(workspace, tmp_path / "n[1].parquet", tmp_path / edges).key == clean.key
    wide = {"nodes": NODES.encode("utf-16"), "edges": EDGES.encode("utf-16")}
    assert read(workspace, tmp_path, "encoding=utf-16", **wide).key == clean.key


def test_accents_match_however_they_are_stored(workspace, tmp_path):
    apart = unicodedata.normalize("NFD", "Zoë")
    dataset = read(workspace, tmp_path, nodes=f"id,topic\n{apart},Zoë\nb,{apart}\nc,x\n", edges="Zoë,b\n")
    assert content_of(dataset) == ([apart, "b", "c"], [[0, 1]], None, [1, 1, 0], ["x", "Zoë"])


def test_the_id_column_is_the_one_that_the_edges_use(workspace, tmp_path):
    nodes = "id,mature,new_id\n7001,True,2\n7002,False,0\n7003,TRUE,1\n"
    dataset = read(workspace, tmp_path, nodes=nodes, edges="from,to\n0,1\n1,2\n", label="mature")
    assert (dataset.node_ids, dataset.labels.tolist()) == (["2", "0", "1"], [1, 0, 1])
    both = nodes.replace("700", "").replace("3,", "0,")
    with pytest.raises(FarhopError, match=r"holds the ids that the edges use: id, new_id. Name it with dataset.id"):
        read(workspace, tmp_path, nodes=both, edges="0,1\n1,2\n", label="mature")
    assert read(workspace, tmp_path, "id=ID", nodes=both, edges="0,1\n", label="mature").node_ids == ["1", "2", "0"]


def test_unknown_nodes_can_be_added_or_dropped(workspace, tmp_path):
    edges = f"{EDGES}new,7\n"
    assert read(workspace, tmp_path, "unknown_nodes=drop", edges=edges).key == read(workspace, tmp_path).key
    added = read(workspace, tmp_path, "unknown_nodes=add", edges=edges)
    assert (added.node_ids[4:], added.labels[4], added.graph.edges[3].tolist()) == (["new"], -1, [4, 3])


def test_the_ends_can_be_named_or_numbered(workspace, tmp_path):
    edges = "a,b,c\n007,NA,7\n"
    assert read(workspace, tmp_path, "source=C", "target=a", edges=edges).graph.edges.tolist() == [[3, 0]]
    assert read(workspace, tmp_path, "source=3", "target=2", edges=edges[6:]).graph.edges.tolist() == [[3, 1]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edges": f"{EDGES}\n7,07\n"}, r"edges.csv, line 6: '07' in column target .* '007' is .*Write them alike"),
        ({"edges": "8,9\n007,NA\n"}, "edges.csv, line 1: '8' in column 1 is not in the node table"),
        ({"edges": "ann,bo\n007,ann\n"}, "edges.csv, line 1: 'ann' in column 1 is not in the node table"),
        ({"nodes": "id,topic\nu1,a\nu2,b\n", "edges": "u8,u9\nu1,u2\n"}, "line 1: 'u8' in column 1 is not in"),
        ({"edges": f"{EDGES}7,\n"}, "edges.csv, line 5: column target is empty"),
        ({"edges": "007 NA\nNA None 7\n7 007\n"}, "line 2: 'NA None 7' has 3 cells, and line 1 has 2"),
        ({"edges": "a,b,c\n007,NA,7\n"}, "which two columns of .*edges.csv .*dataset.source and dataset.target"),
        ({"edges": "# nothing\n"}, "edges.csv is empty"),
        ({"edges": "source,target\n"}, "edges.csv has no rows below its header"),
        ({"nodes": ""}, "nodes.csv is empty"),
        ({"nodes": f'{NODES}x,1,"two\nlines",cats\n\nNA,1,,\n'}, "nodes.csv, line 9: the id 'NA' is also on line 3"),
        ({"nodes": f"{NODES},1,red,cats\n"}, "nodes.csv, line 6: the id in column id is empty"),
        ({"nodes": f"{NODES}Total,1201.25,,\n"}, "line 6: 'Total' is a row of totals"),
        ({"nodes": f"{NODES}x,red,cats\n"}, "nodes.csv, line 6: 'x,red,cats' has 3 cells, and line 1 has 4"),
        ({"nodes": NODES.replace("1.5", "1,5")}, "line 2: '007,1,5,red,cats' has 5 cells"),
        ({"nodes": NODES.replace("blue", '"blue', 1)}, "line 3: .* has a stray quotation mark"),
        ({"nodes": NODES.replace("colour", "size")}, "two columns named size"),
        (
            {"nodes": NODES.replace("topic", "topics")},
            "no column topic, which dataset.label names. Did you mean topics",
        ),
        (
            {"nodes": NODES.replace("red", "röt").encode("cp1252")},
            "nodes.csv is not utf-8 .*dataset.node_encoding=cp1252",
        ),
        ({"label": None}, "which column of .*nodes.csv to predict: id, size, colour, topic"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_value(files, message, workspace, tmp_path):
    with pytest.raises(FarhopError, match=message):
        read(workspace, tmp_path, **files)


@pytest.mark.parametrize("name", ["nodes.parquet", "nodes.csv.gz"])
def test_a_damaged_file_is_named(name, workspace, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(NODES.encode())[:30])
    with pytest.raises(FarhopError, match=f"{name} is (damaged|not a whole)"):
        read_files(workspace, tmp_path / name, tmp_path / name)


def test_the_size_limit_holds_for_the_unpacked_text(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    (path := tmp_path / "nodes.csv.gz").write_bytes(gzip.compress(NODES.encode() * 100))
    with pytest.raises(FarhopError, match=r"the limit for a table"):
        read_files(workspace, path, path)
