"""From the sources of `dataset=table` to the node table and the two columns of the edges' ends."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.frames import INDEX
from farhop.data.tables import guard
from farhop.data.tables.adjacency import Ends, matrix_edges, matrix_in
from farhop.data.tables.edge_columns import EdgeSettings
from farhop.data.tables.edges import edge_table, end_cells, end_columns, names_the_ends
from farhop.data.tables.encoding import Stored
from farhop.data.tables.ends import EndColumns
from farhop.data.tables.files import FrameFile, RowFile
from farhop.data.tables.labels import LABEL_NAMES
from farhop.data.tables.nodes import ID_NAMES, ROW, NodeIndex, Nodes, checked_ids, id_column, node_table
from farhop.data.tables.sources import Matrix, Sources, SourceSettings
from farhop.data.tables.table import Table
from farhop.data.workspace import Workspace

Switch = bool | Literal["auto"]


@dataclass(frozen=True, kw_only=True)
class TableReader(SourceSettings, EdgeSettings):
    """The settings that say which columns hold ids."""

    id: str | None = None
    source: str | None = None
    target: str | None = None
    header: Switch = "auto"
    edge_header: Switch = "auto"
    ends: Ends = "auto"
    shift: int = 0
    check_graph: bool = True

    def find_ends(self, workspace: Workspace, stored: Stored | None) -> tuple[EndColumns, bool | None, bool]:
        """And whether the edges are directed, if anything says so, and whether they are an array or a matrix."""
        sources = self.open(workspace)
        if self.directed is True and sources.directed is False:
            raise FarhopError(f"The graph in {sources.edges.path} is undirected. Leave out dataset.directed.")
        directed = self.directed if self.directed != "auto" else stored.directed if stored else None
        directed = directed if sources.directed is None else sources.directed
        is_array = sources.is_array or isinstance(sources.edges, Matrix) or self.edge_format == "matrix"
        return self._ends(sources, self._nodes(sources, stored), bool(directed)), directed, is_array

    def _nodes(self, sources: Sources, stored: Stored | None) -> Nodes:
        file, trained = sources.nodes, stored.id if stored else None
        expected = [name for name in (self.id or trained, self.label) if name] or [*ID_NAMES, *LABEL_NAMES]
        usual_header = True if stored else None
        table = node_table(file, expected, usual_header if self.header == "auto" else self.header)
        if self.id == ROW and not table.find(ROW):
            table = table.with_column(pl.int_range(table.height, eager=True).alias(ROW))
        if self.id:
            column = table.require(self.id, "dataset.id")
        else:
            stated = file.id_column if isinstance(file, FrameFile) else None
            column = stated or (trained and table.find(trained)) or id_column(table, self._ids_in_edges(sources, table))
        if file.path == sources.edges.path and table[column].has_nulls():
            table = table.picked(table[column].is_not_null().arg_true())
        index = [name for name in table.names if name.startswith(INDEX)]
        return Nodes(table, NodeIndex(checked_ids(table, column)), [column, *index])

    def _ids_in_edges(self, sources: Sources, table: Table) -> list[str]:
        """None where the ends are rows."""
        if isinstance(sources.edges, Matrix) or self.edge_format == "matrix" or self.ends == "rows":
            return []
        if sources.is_array and any(_are_words(table.text(name)) for name in table.among(ID_NAMES)):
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
        has_no_ids = sources.is_array and order == "auto" and _are_words(nodes.index.ids)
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

    def _listed_ends(self, file: RowFile, nodes: Nodes, are_rows: bool) -> EndColumns:
        named = self.source, self.target
        by_number = any(name and name.isdigit() for name in (*named, *self.further_columns))
        has_header = None if self.edge_header == "auto" else self.edge_header
        table = edge_table(file, nodes.index, named, has_header, by_number)
        # In a file of both, the rows without an id are the edges.
        column = table.find(nodes.own_columns[0]) if file.path == nodes.table.path else None
        if column and table[column].has_nulls():
            table = table.picked(table[column].is_null().arg_true())
        return EndColumns(table, end_columns(table, nodes.index, named), nodes, self.shift, are_rows)


def _are_words(ids: pl.Series) -> bool:
    return not ids.cast(pl.Int64, strict=False).count()
