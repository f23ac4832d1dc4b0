"""A table of nodes and a table of edges, as their owner saved them."""

from dataclasses import dataclass

import polars as pl

from farhop.data.dataset import Dataset, Encoding
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.tables.assembly import Nodes, Stored, assemble
from farhop.data.tables.edges import edge_table, end_columns, numbered_edges, unknown_ids
from farhop.data.tables.files import existing_file, open_rows
from farhop.data.tables.labels import LABEL_NAMES
from farhop.data.tables.nodes import ID_NAMES, NodeIndex, checked_ids, id_column, node_table
from farhop.data.tables.settings import CellSettings, Separator
from farhop.data.tables.table import listed
from farhop.data.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Tables(CellSettings):
    """The loader of `dataset=table`."""

    nodes: str | None = None
    edges: str | None = None
    id: str | None = None
    source: str | None = None
    target: str | None = None
    directed: bool = False
    separator: Separator | None = None

    def read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        nodes, graph = self._graph(workspace, encoding and Stored.of(encoding))
        return assemble(graph, {"nodes": nodes}, self, workspace, encoding)

    def _graph(self, workspace: Workspace, stored: Stored | None) -> tuple[Nodes, Graph]:
        paths = existing_file(self.nodes, "dataset.nodes"), existing_file(self.edges, "dataset.edges")
        node_file, edge_file = (open_rows(path, self.encoding, self.separator, workspace) for path in paths)
        expected = [self.id or (stored.id if stored else None), self.label]
        table = node_table(node_file, expected if any(expected) else [*ID_NAMES, *LABEL_NAMES])
        if self.id:
            column = table.require(self.id, "dataset.id")
        else:
            in_edges = [cell for row in edge_file.head for cell in row.cells]
            column = (stored and table.find(stored.id)) or id_column(table, in_edges)
        index = NodeIndex(checked_ids(table, column))

        edges = edge_table(edge_file, index, (self.source, self.target))
        del node_file, edge_file  # Their texts are as large as the tables.
        names = end_columns(edges, index, self.source, self.target)
        unused = [name for name in edges.names if name not in names]
        say(
            f"{edges.path}: {'directed' if self.directed else 'undirected'} edges from column {names[0]} to {names[1]}"
            + (f". Edges carry no weights or features, so {listed(unused)} is not used." if unused else ".")
        )
        ends = [edges.text(name) for name in names]
        if self.unknown_nodes == "add" and len(added := unknown_ids(ends, index)):
            say(f"{len(added):,} nodes are only in {edges.path}, and are added without a label.")
            index = NodeIndex(pl.concat([index.ids, added]))
            table.add_empty_rows(len(added))
        pairs = numbered_edges(edges, ends, [index, index], self.unknown_nodes == "drop")
        return Nodes(table, index, [column]), Graph(pairs, table.height, undirected=not self.directed)
