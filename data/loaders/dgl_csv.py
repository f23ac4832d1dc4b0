"""A folder in the layout of DGL's CSVDataset. Ids stay text, and nodes keep the order of their rows."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.formats.reading import existing_file
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.tables.assembly import assemble, classified_first
from farhop.data.tables.edge_columns import EdgeColumns, EdgeSettings
from farhop.data.tables.encoding import RELATION, EdgeReading, Stored
from farhop.data.tables.ends import numbered_edges
from farhop.data.tables.nodes import NodeIndex, Nodes, checked_ids, node_table
from farhop.data.tables.settings import CellSettings, Separator
from farhop.data.tables.sources import Role, open_rows
from farhop.data.tables.table import Table, listed
from farhop.data.workspace import Workspace


class _File(BaseModel):
    """An entry of meta.yaml."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    file_name: str
    graph_id_field: str = "graph_id"


class _NodeFile(_File):
    """An entry of meta.yaml's `node_data`."""

    ntype: str = "_V"
    node_id_field: str = "node_id"


class _EdgeFile(_File):
    """An entry of meta.yaml's `edge_data`."""

    etype: tuple[str, str, str] = ("_V", "_E", "_V")
    src_id_field: str = "src_id"
    dst_id_field: str = "dst_id"


class _Meta(BaseModel):
    """The content of meta.yaml."""

    version: Literal["1.0.0"] = "1.0.0"
    separator: Separator = ","
    node_data: list[_NodeFile] = Field(min_length=1)
    edge_data: list[_EdgeFile] = Field(min_length=1)


@dataclass(frozen=True, kw_only=True)
class CSVFolder(CellSettings):
    """The loader of `dataset=dgl_csv`."""

    path: str | None = None
    node_type: str | None = None
    fill: Fill | None = None

    def read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        if self.path is None:
            raise FarhopError("This dataset needs dataset.path=<the folder that holds meta.yaml>.")
        if self.unknown_nodes == "add":
            raise FarhopError("In DGL's layout every node has a row. Set dataset.unknown_nodes=refuse or drop.")
        folder = Path(self.path).expanduser()
        meta = _read_meta(existing_file(str(folder / "meta.yaml"), "dataset.path"))

        def table_of(file: _File, role: Role, *columns: str) -> tuple[Table, list[str], str | None]:
            path = existing_file(str(folder / file.file_name), "meta.yaml")
            table = node_table(open_rows(path, role, self, meta.separator, workspace), columns)
            return table, [table.require(name, "meta.yaml") for name in columns], table.find(file.graph_id_field)

        types, graphs = {}, {}
        for file in meta.node_data:
            table, (column,), graph = table_of(file, "node", file.node_id_field)
            ids = checked_ids(table, column, _within_graph(table, column, graph))
            types[file.ntype] = Nodes(table, NodeIndex(ids), [column, *([graph] if graph else [])])
            graphs[file.ntype] = table.text(graph) if graph else pl.repeat("0", table.height, eager=True)
        relations, weight, weights, stored = {}, None, None, encoding and Stored.of(encoding)
        for each in meta.edge_data:
            if unknown := {each.etype[0], each.etype[2]} - types.keys():
                raise FarhopError(f"{folder / 'meta.yaml'} has no node_data for {min(unknown)}, in {each.file_name}.")
            table, columns, graph = table_of(each, "edge", each.src_id_field, each.dst_id_field)
            ends = [_within_graph(table, column, graph) for column in columns]
            indices = [types[name].index for name in each.etype[::2]]
            advice = partial(_advice, columns, [types[name] for name in each.etype[::2]])
            relations[each.etype], kept = numbered_edges(table, ends, indices, self.unknown_nodes == "drop", advice)
            if len(meta.edge_data) == 1:
                trained = stored and stored.reading(RELATION)
                weight, weights = EdgeColumns(table, EdgeSettings(), self.decimal, kept).weights(trained)
            if unused := [name for name in table.names if name not in (*columns, graph, weight and table.find(weight))]:
                say(f"{table.path}: {listed(unused)} is not used. dataset=table takes weights and values on edges.")

        types = classified_first(types, self.label, self.node_type, stored)
        first = next(iter(types))
        if len(types) == len(relations) == 1:
            structure = Graph(relations[meta.edge_data[0].etype], types[first].table.height)
        else:
            structure = Graph.typed({name: nodes.table.height for name, nodes in types.items()}, relations)
        graph_ids = pl.concat([graphs[name] for name in types]).rank("dense").to_numpy().astype(np.int64)
        several = graph_ids if graph_ids.max() > 1 else None
        rest: dict[str, Any] = {"graph_ids": several, "direction_matters": True, "fill": self.fill}
        readings = {RELATION: EdgeReading(weight=weight)}
        return assemble(replace(structure, weights=weights), types, self, workspace, encoding, readings, **rest)


def _read_meta(path: Path) -> _Meta:
    try:
        meta = _Meta.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise FarhopError(f"{path} is not YAML ({' '.join(str(error).split())}).") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise FarhopError(f"{path}, at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}.") from error
    for names in ([file.ntype for file in meta.node_data], [file.etype for file in meta.edge_data]):
        if len(set(names)) < len(names):
            raise FarhopError(f"{path} has two files for one type. Give each its own ntype or etype.")
    return meta


def _advice(columns: list[str], types: list[Nodes], _end: int) -> str:
    ids = " and ".join(dict.fromkeys(nodes.id_source for nodes in types))
    return (
        f"The ends were taken from columns {' and '.join(columns)}, and the ids from {ids}. Check meta.yaml. "
        "If the nodes are really missing, dataset.unknown_nodes=drop leaves their edges out."
    )


def _within_graph(table: Table, column: str, graph: str | None) -> pl.Series:
    """Ids are unique only within a graph, so in a file of several they become <graph>/<id>."""
    ids = table.text(column)
    return ids if graph is None else (table.text(graph) + "/" + ids).alias(column)
