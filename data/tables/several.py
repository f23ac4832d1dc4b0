"""Several tables by name, each with settings of its own, and the links in their columns."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_type_hints

import polars as pl
from pydantic import ConfigDict, create_model

from farhop.data.errors import FarhopError, suggest
from farhop.data.formats.reading import existing_file
from farhop.data.held import HELD
from farhop.data.tables.assembly import classified_first
from farhop.data.tables.edges import end_columns
from farhop.data.tables.encoding import NODE_TYPE, RELATION, Stored
from farhop.data.tables.end_types import Types, own_id_column, stem, type_named
from farhop.data.tables.ends import EndColumns
from farhop.data.tables.files import RowFile
from farhop.data.tables.labels import LABEL_NAMES
from farhop.data.tables.links import foreign_keys, link_columns, linked
from farhop.data.tables.nodes import NodeIndex, Nodes
from farhop.data.tables.reader import EdgeTable, TableReader, nodes_in
from farhop.data.tables.settings import Names
from farhop.data.tables.sources import Role, held_frame, open_rows
from farhop.data.tables.table import Table
from farhop.data.workspace import Workspace

Files = str | list[str] | dict[str, str] | None

# The settings that a table may have for itself.
COLUMNS = ("id", "time", "source", "target", "weight", "edge_values", "edge_type", "edge_time")
OF_NODES = (*COLUMNS[:2], "header", "node_sheet", "node_encoding", "separator")
_OF_ENDS = ("end_types", "shift", "unknown_nodes", "directed")
OF_EDGES = (*COLUMNS[2:], *_OF_ENDS, "edge_header", "edge_sheet", "edge_encoding", "separator")
_HINTS = get_type_hints(TableReader, include_extras=True)
_FIELDS: dict[str, Any] = {key: (_HINTS[key], None) for key in (*OF_NODES, *OF_EDGES)}
OwnSettings: Any = create_model("Own", __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **_FIELDS)


@dataclass(frozen=True, kw_only=True)
class SeveralTables(TableReader):
    """The settings that say which tables there are."""

    nodes: Files = None  # type: ignore[assignment]
    edges: Files = None  # type: ignore[assignment]
    tables: dict[str, OwnSettings] | None = None
    link_by: Names | dict[str, Names] | None = None
    node_type: str | None = None

    @property
    def has_several(self) -> bool:
        return any(isinstance(each, list | dict) for each in (self.nodes, self.edges))

    def of_table(self, name: str, tables: Mapping[str, Table] | None = None) -> "SeveralTables":
        """A column that only others of the `tables` have is not asked of this one."""

        def is_elsewhere(column: str | None) -> bool:
            holders = [each for each, table in (tables or {}).items() if column and table.find(column)]
            return bool(holders) and name not in holders

        own: dict[str, Any] = {"edge_values": [each for each in self.edge_values if not is_elsewhere(each)]}
        own |= {key: None for key in COLUMNS if key not in own and is_elsewhere(getattr(self, key))}
        return replace(self, **own | (self.tables or {}).get(name, OwnSettings()).model_dump(exclude_unset=True))

    def scoped(self, advice: str, name: str, keys: Collection[str]) -> str:
        """Advice to change one of these settings then changes it for this table alone."""
        if not (self.has_several and name in (*self.files("node"), *self.files("edge"))):
            return advice
        return re.sub(rf"dataset\.(?=({'|'.join(keys)})\b)", lambda _: f"dataset.tables.{name}.", advice)

    @contextmanager
    def advising(self, name: str, keys: Collection[str]) -> Iterator[None]:
        try:
            yield
        except FarhopError as error:
            error.args = (self.scoped(str(error), name, keys),)
            raise

    def find_tables(self, workspace: Workspace, stored: Stored | None) -> tuple[dict[str, Nodes], list[EdgeTable]]:
        """The classified type comes first. No order depends on the command's."""
        for name in (self.tables or {}).keys() - (names := [*self.files("node"), *self.files("edge")]):
            raise FarhopError(f"dataset.tables names {name}, and there is no such table. {suggest(name, names)}")
        if not self.has_several and (self.edges or self.graph or not self.link_by):
            types, tables = self.of_table(NODE_TYPE).of_table(RELATION).find_ends(workspace, stored)
        elif self.graph or not self.nodes or self.ends == "rows" or self.edge_format != "auto":
            raise FarhopError("Several tables need dataset.nodes, and take no dataset.graph, ends or edge_format.")
        elif self.further_columns and not self.edges:
            raise FarhopError(f"{self.further_columns[0]} is named as a column of dataset.edges, and there are none.")
        else:
            files = {name: self.open_table(name, "edge", workspace) for name in self.files("edge")}
            types = self._node_types(files.values(), workspace, stored)
            tables = list(self.edge_tables(files, types, stored))
        if not (tables := [*tables, *self._links(types, tables, stored)]):
            raise FarhopError("These tables have no edges. Add dataset.edges=<file>, or dataset.link_by=[<columns>].")
        return types, tables

    def files(self, role: Role) -> dict[str, str]:
        """A list's tables are named after their files."""
        files, usual = (self.nodes, NODE_TYPE) if role == "node" else (self.edges, RELATION)
        if not isinstance(files, list):
            return dict(sorted(files.items())) if isinstance(files, dict) else {usual: files} if files else {}
        if len(named := {re.sub(r"\W", "_", Path(file).name.partition(".")[0]): file for file in files}) < len(files):
            raise FarhopError(f"Two files of dataset.{role}s have one name. Write dataset.{role}s.<name>=<file>.")
        return dict(sorted(named.items()))

    def open_table(self, name: str, role: Role, workspace: Workspace) -> RowFile:
        setting = f"{role}s" + f".{name}" * isinstance(getattr(self, f"{role}s"), dict)
        if (file := self.files(role)[name]) == HELD:
            return held_frame(setting)
        with self.advising(name, (*OF_NODES, *OF_EDGES)):
            own = self.of_table(name)
            return open_rows(existing_file(file, f"dataset.{setting}"), role, own, own.separator, workspace)

    def _node_types(self, edges: Collection[RowFile], workspace: Workspace, stored: Stored | None) -> dict[str, Nodes]:
        tables, types = {}, {}
        for name in self.files("node"):
            with self.advising(name, OF_NODES):
                tables[name] = self.of_table(name).node_table(self.open_table(name, "node", workspace), stored)
        for name, table in tables.items():
            with self.advising(name, OF_NODES):
                trained = table.find(stored.id) if stored and name == next(iter(stored.types)) else None
                column = self.of_table(name, tables).id or trained
                types[name] = nodes_in(table, column or own_id_column(table, name, edges, len(tables) == 1))
        return classified_first(types, self.label, self.node_type, stored)

    def edge_tables(self, files: Mapping[str, RowFile], types: Types, stored: Stored | None) -> Iterator[EdgeTable]:
        known, tables = NodeIndex(pl.concat([each.index.ids.alias("id") for each in types.values()])), {}
        for name, file in files.items():
            with self.advising(name, OF_EDGES):
                tables[name] = self.of_table(name).edge_table(file, known)
        for name, table in tables.items():
            own, of_types = self.of_table(name, tables), [each for each in table.names if type_named(each, types)]
            with self.advising(name, OF_EDGES):
                columns = end_columns(table, known, (own.source, own.target), of_types)
                ends = EndColumns(table, columns, next(iter(types.values())), own.shift)
                end_types = own.types_of(name, ends, types, stored)
            yield EdgeTable(name, ends, end_types, own, own.direction_of(name, stored))

    def _links(self, types: dict[str, Nodes], tables: list[EdgeTable], stored: Stored | None) -> Iterator[EdgeTable]:
        """Their columns become no features."""
        first, label = next(iter(types)), self.label or (stored.label if stored else None)
        labels = types[first].table.among([label] if label else LABEL_NAMES)
        links = {(owner, column): to for owner, column, to in link_columns(types, self.link_by or [])}
        if wrong := [column for column in labels if (first, column) in links]:
            raise FarhopError(f"{wrong[0]} holds the labels, so it cannot link the rows. Check dataset.link_by.")
        not_links = [*labels, *self.ignore, *self.numbers, *self.categories, *self.texts]
        for owner, column, to in foreign_keys(types, not_links):
            if stored is None or f"{owner}.{types[owner].table.keys[column]}" in stored.relations:
                links.setdefault((owner, column), to)
        with_ids = {*types, *(name for table in tables for name in table.types)}
        for (owner, column), to in sorted(links.items(), key=lambda link: (link[0][0], link[0][1].casefold())):
            nodes = types[owner] = replace(types[owner], own_columns=[*types[owner].own_columns, column])
            own = replace(self.of_table(owner), weight=None, edge_values=[], edge_type=None, edge_time=None)
            name, ends = f"{owner}.{nodes.table.keys[column]}", linked(nodes, column, to in with_ids)
            yield EdgeTable(name, ends, [owner, to], own, directed=True, link=stem(column) or column)
