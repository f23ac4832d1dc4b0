"""A NetworkX graph as two frames, and the files of graph tools: GraphML, GEXF, GML, Pajek and adjacency lists."""

import re
from collections.abc import Collection, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.frames import column_of
from farhop.data.formats.reading import parsing, read_bytes, require_room
from farhop.data.workspace import Workspace

# NetworkX keeps a dictionary for each edge, which takes some 50 bytes of XML or GML, and 5 of an adjacency list.
MEMORY_PER_BYTE, MEMORY_PER_LISTED_BYTE = 30, 80
OWN_LABEL = "attribute titled label"
GEXF_TYPES = ("integer", "long", "float", "double", "boolean")
PAJEK = re.compile(r"(?i)(?:\s*(?:%|\*network).*\n)*\s*\*vertices\s+\d")
# A text or a comment, or else a number as igraph writes it and NetworkX does not read it.
GML_NUMBER = re.compile(r'"[^"]*"|#.*|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b|(?<=\w )([+-]?Inf|NaN)(?=\s*[\n\]])')


class Network(NamedTuple):
    """A whole graph.

    Args:
        nodes: With the ids in `id`. None if the file has only edges.
        edges: A frame with `source` and `target`, or a sparse adjacency matrix.
        directed: None if the file does not say.
    """

    nodes: pl.DataFrame | None
    edges: Any
    directed: bool | None = None


def frames_of(graph: Any, workspace: Workspace) -> Network:
    ids = {node: str(node) for node in graph}
    if len(set(ids.values())) < len(ids):
        raise FarhopError("Two of the graph's nodes are written alike, as 1 and '1' are. Rename one.")
    edges = list(graph.edges(data=True))
    ends = {"source": [ids[edge[0]] for edge in edges], "target": [ids[edge[1]] for edge in edges]}
    nodes = [attributes for _, attributes in graph.nodes(data=True)]
    # NetworkX and Gephi both leave out a weight of 1.
    usual = {"weight": 1} if any("weight" in edge[2] for edge in edges) else {}
    return Network(
        _frame({"id": list(ids.values())}, nodes, graph.graph.get("node_default", {}), workspace),
        _frame(ends, [edge[2] for edge in edges], usual | graph.graph.get("edge_default", {}), workspace),
        graph.is_directed(),
    )


def read_graphml(path: Path, workspace: Workspace) -> Network:
    """Python's XML parser fetches no outside entity."""
    import networkx as nx

    with parsing(path, "GraphML"):
        graph = nx.read_graphml(BytesIO(read_bytes(path, workspace, MEMORY_PER_BYTE)))
    return frames_of(graph, workspace)


def read_gexf(path: Path, workspace: Workspace) -> Network:
    """Every version is put into the terms of 1.2, which each NetworkX reads. Other types than its own stay text."""
    from networkx.readwrite.gexf import GEXFReader

    reader = GEXFReader(version="1.2draft")
    with parsing(path, "GEXF"):
        root = ElementTree.fromstring(read_bytes(path, workspace, MEMORY_PER_BYTE))
        for element in root.iter():
            element.tag = f"{{{reader.NS_GEXF}}}{element.tag.rpartition('}')[2]}"
            key = "type" if element.tag.endswith("}attribute") else "timeformat"
            if element.get(key) not in (None, *GEXF_TYPES):
                element.set(key, "string")
        # NetworkX would overwrite an attribute of that title with the nodes' captions.
        for attribute in root.iterfind(".//{*}attributes[@class='node']/{*}attribute"):
            if attribute.get("title", "").lower() == "label":
                attribute.set("title", OWN_LABEL)
        graph = reader.make_graph(root.findall("{*}graph")[0])
    network = frames_of(graph, workspace)
    if network.nodes is None or OWN_LABEL not in network.nodes.columns:
        return network
    return network._replace(nodes=network.nodes.rename({"label": "caption", OWN_LABEL: "label"}, strict=False))


def parse_gml(path: Path, text: str, workspace: Workspace) -> Network:
    """GML numbers its nodes. Where each has a label of its own, that is its id."""
    import networkx as nx

    require_room(path, len(text), workspace, MEMORY_PER_BYTE)
    text = GML_NUMBER.sub(
        lambda found: f"{found[1]}.0{found[2]}" if found[1] else (found[3] or "").upper() or found[0], text
    )
    with parsing(path, "GML"):
        # Many published files repeat an edge, which NetworkX allows only in a multigraph.
        graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label=None)
    names = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    return frames_of(nx.relabel_nodes(graph, names) if len(set(names.values())) == len(graph) else graph, workspace)


def parse_pajek(path: Path, text: str, rows: Sequence[Collection[str]], workspace: Workspace) -> Network:
    """The ends are the vertices' labels if most of the node table's `rows` have one, and else their numbers.

    NetworkX's reader would merge vertices of one label, and take every later section for edges of the first.
    """
    require_room(path, len(text), workspace, MEMORY_PER_LISTED_BYTE)
    section, names, edges = "", {}, []
    with parsing(path, "Pajek", "Save it with *Vertices, *Edges and *Arcs alone"):
        for cells in (re.findall(r'"[^"]*"|\S+', line) for line in text.split("\n")):
            if not cells or cells[0].startswith("%"):
                continue
            if cells[0].startswith("*"):
                section = cells[0].lower()
                if not re.fullmatch(r"\*(network|vertices|(arcs|edges)(list)?)", section):
                    raise ValueError(f"it has a section {cells[0]}")
            elif section == "*vertices":
                names[cells[0]] = cells[:2][-1].strip('"')
            elif section.endswith("list"):
                edges += [(cells[0], end, 1.0, "arcs" in section) for end in cells[1:]]
            else:
                has_weight = cells[2:] and not cells[2][0].isalpha()
                edges.append((cells[0], cells[1], float(cells[2]) if has_weight else 1.0, "arcs" in section))
    if directed := any(is_arc for *_, is_arc in edges):
        edges += [(end, start, weight, True) for start, end, weight, is_arc in edges if not is_arc and start != end]
    frame = pl.DataFrame(edges, {"source": str, "target": str, "weight": float, "is_arc": bool}, orient="row")
    if len(labels := set(names.values())) == len(names) and 2 * sum(not labels.isdisjoint(row) for row in rows) > len(
        rows
    ):
        frame = frame.with_columns(pl.col("source", "target").replace(names))
    return Network(None, frame.drop("is_arc", *["weight"] * (frame["weight"] == 1).all()), directed)


def parse_adjacency_list(path: Path, text: str, separator: str | None, directed: bool, workspace: Workspace) -> Network:
    """Each line has a node and then its neighbours. An undirected edge counts once, whichever of its ends list it."""
    import networkx as nx

    require_room(path, len(text), workspace, MEMORY_PER_LISTED_BYTE)
    lines = filter(None, map(str.strip, text.replace(separator or " ", " ").split("\n")))
    graph = nx.parse_adjlist(lines, create_using=nx.DiGraph if directed else nx.Graph)
    if not graph.number_of_edges():
        raise FarhopError(f"No line of {path} has a node and its neighbours. Set dataset.separator if it is no space.")
    return Network(None, frames_of(graph, workspace).edges)


def _frame(
    own: dict[str, list[str]], rows: Sequence[Mapping[Any, Any]], defaults: Mapping[str, Any], workspace: Workspace
) -> pl.DataFrame:
    """Attributes that only repeat an id, or that say how to draw, are left out."""
    columns = {name: pl.Series(name, values, pl.String) for name, values in own.items()}
    keys = dict.fromkeys(key for row in [defaults, *rows] for key in row)
    workspace.require_memory(16 * len(keys) * len(rows), "A table of the graph's attributes")
    for key in keys:
        values = [row.get(key, defaults.get(key)) for row in rows]
        repeats = any(all(a is None or str(a) == b for a, b in zip(values, ids, strict=True)) for ids in own.values())
        if not any(isinstance(value, dict) for value in values) and not (repeats and key in ("label", *own)):
            name = f"attribute_{key}" if str(key).lower() in own else str(key)
            columns[name] = column_of(name, values)
    return pl.DataFrame(columns)
