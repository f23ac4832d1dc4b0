"""From one source of nodes and one of edges to the node table and the two columns of the edges' ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import polars as pl
from pydantic import Field

from farhop.data.errors import FarhopError
from farhop.data.formats.frames import INDEX
from farhop.data.tables import guard
from farhop.data.tables.adjacency import Ends, matrix_edges, matrix_in
from farhop.data.tables.edge_columns import EdgeSettings
from farhop.data.tables.edges import edge_table, end_cells, end_columns, names_the_ends
from farhop.data.tables.encoding import NODE_TYPE, RELATION, Stored
from farhop.data.tables.end_types import Types, end_types, resolved
from farhop.data.tables.ends import EndColumns
from farhop.data.tables.files import FrameFile, RowFile
from farhop.data.tables.labels import LABEL_NAMES
from farhop.data.tables.nodes import ID_NAMES, ROW, NodeIndex, Nodes, are_words, checked_ids, id_column, node_table
from farhop.data.tables.sources import Matrix, Sources, SourceSettings
from farhop.data.tables.table import Table, listed
from farhop.data.workspace import Workspace

Switch = bool | Literal["auto"]


class EdgeTable(NamedTuple):
    """A table of edges, or a node table's column of links.

    Args:
        directed: None where nothing says so.
        link: The relation that a column of links belongs to.
    """

    name: str
    ends: EndColumns
    types: Sequence[str]
    settings: "TableReader"
    directed: bool | None
    is_array: bool = False
    link: str | None = None

    def ends_of(self, name: str, nodes: Nodes | None) -> EndColumns:
        """Those of one type."""
        columns = tuple(column for column, each in zip(self.ends.names, self.types, strict=True) if each == name)
        if columns == self.ends.names and (nodes is None or nodes.index is self.ends.nodes.index):
            return self.ends
        return replace(self.ends, names=columns, nodes=nodes or self.ends.nodes)


@dataclass(frozen=True, kw_only=True)
class TableReader(SourceSettings, EdgeSettings):
    """The settings that say which columns hold ids."""

    id: str | None = None
    time: str | None = None
    source: str | None = None
    target: str | None = None
    end_types: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    header: Switch = "auto"
    edge_header: Switch = "auto"
    ends: Ends = "auto"
    shift: int = 0
    check_graph: bool = True

    def find_ends(self, workspace: Workspace, stored: Stored | None) -> tuple[dict[str, Nodes], list[EdgeTable]]:
        sources = self.open(workspace)
        if self.directed is True and sources.directed is False:
            raise FarhopError(f"The graph in {sources.edges.path} is undirected. Leave out dataset.directed.")
        directed = self.direction_of(RELATION, stored) if sources.directed is None else sources.directed
        is_array = sources.is_array or isinstance(sources.edges, Matrix) or self.edge_format == "matrix"
        table = self.node_table(sources.nodes, stored)
        stated = sources.nodes.id_column if isinstance(sources.nodes, FrameFile) else None
        column = self.id or stated or (stored and table.find(stored.id))
        column = column or id_column(table, self._ids_in_edges(sources, table))
        types = {NODE_TYPE: nodes_in(table, column, has_edges=sources.nodes.path == sources.edges.path)}
        ends = self._ends(sources, types[NODE_TYPE], bool(directed))
        end_types = self.types_of(RELATION, ends, types, stored)
        return types, [EdgeTable(RELATION, ends, end_types, self, directed, is_array)]

    def direction_of(self, name: str, stored: Stored | None) -> bool | None:
        return self.directed if self.directed != "auto" else stored.reading(name).directed if stored else None

    def types_of(self, name: str, ends: EndColumns, types: Types, stored: Stored | None) -> list[str]:
        if stored and stored.relations and name not in stored.relations:
            raise FarhopError(f"The model was trained on the edges named {listed(stored.relations)}, and not {name}.")
        if self.end_types:
            return [resolved(each, types) for each in self.end_types]
        return stored.reading(name).end_types if stored else end_types(ends, types)

    def node_table(self, file: RowFile, stored: Stored | None) -> Table:
        expected = [name for name in (self.id or (stored and stored.id), self.label) if name]
        has_header = self.header if self.header != "auto" else True if stored else None
        return node_table(file, expected or [*ID_NAMES, *LABEL_NAMES], has_header)

    def _ids_in_edges(self, sources: Sources, table: Table) -> list[str]:
        """None where the ends are rows."""
        if isinstance(sources.edges, Matrix) or self.edge_format == "matrix" or self.ends == "rows":
            return []
        if sources.is_array and any(are_words(table.text(name)) for name in table.among(ID_NAMES)):
            return []
        return end_cells(sources.edges, (self.source, self.target))

    def _ends(self, sources: Sources, nodes: Nodes, directed: bool) -> EndColumns:
        file, order = sources.edges, self.ends
        if self.edge_format == "matrix" and not isinstance(file, Matrix):
            file, is_ordered = matrix_in(file, nodes, self.decimal)
            order = "rows" if is_ordered else order
        if isinstance(file, Matrix):
            return EndColumns(matrix_edges(file, nodes, order, directed), ("source", "target"), nodes)
        # An array cannot hold ids that are text.
        has_no_ids = sources.is_array and order == "auto" and are_words(nodes.index.ids)
        is_named = names_the_ends(file, (self.source, self.target))
        try:
            ends = self._listed_ends(file, nodes, order == "rows" or has_no_ids)
        except FarhopError as error:
            if is_named or not (shape := guard.other_shape(file, nodes.index)):
                raise
            ids = f"The ids were taken from {nodes.id_source}."
            raise FarhopError(f"{file.path} is not a list of edges. {ids} {shape}") from error
        if self.check_graph and not is_named:
            guard.check_cells_used(ends, guard.other_shape(file, nodes.index), len(self.further_columns))
        return ends

    def edge_table(self, file: RowFile, known: NodeIndex) -> Table:
        named = self.source, self.target
        by_number = any(name and name.isdigit() for name in (*named, *self.further_columns))
        return edge_table(file, known, named, None if self.edge_header == "auto" else self.edge_header, by_number)

    def _listed_ends(self, file: RowFile, nodes: Nodes, are_rows: bool) -> EndColumns:
        table = self.edge_table(file, nodes.index)
        # In a file of both, the rows without an id are the edges.
        column = table.find(nodes.own_columns[0]) if file.path == nodes.table.path else None
        if column and table[column].has_nulls():
            table = table.picked(table[column].is_null().arg_true())
        names = end_columns(table, nodes.index, (self.source, self.target))
        return EndColumns(table, names, nodes, self.shift, are_rows)


def nodes_in(table: Table, column: str, has_edges: bool = False) -> Nodes:
    if column == ROW and not table.find(ROW):
        table = table.with_column(pl.int_range(table.height, eager=True).alias(ROW))
    column = table.require(column, "dataset.id")
    if has_edges and table[column].has_nulls():
        table = table.picked(table[column].is_not_null().arg_true())
    index = [name for name in table.names if name.startswith(INDEX)]
    return Nodes(table, NodeIndex(checked_ids(table, column)), [column, *index])
