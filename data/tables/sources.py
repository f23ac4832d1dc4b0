"""From a setting to rows: a file is read by its extension, and a Python program's object by its type."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
import scipy.sparse

from farhop.data.errors import FarhopError
from farhop.data.formats import matrices, networks
from farhop.data.formats.frames import COLUMNAR, as_polars, is_a, is_frame, read_columnar
from farhop.data.formats.networks import Network
from farhop.data.formats.reading import existing_file, extension, read_text
from farhop.data.formats.workbooks import Workbook
from farhop.data.held import HELD, held
from farhop.data.tables.files import FrameFile, RowFile, SheetFile, TextFile
from farhop.data.tables.settings import CellSettings, Separator
from farhop.data.workspace import Workspace

Role = Literal["node", "edge", "feature"]

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".gpickle")
READERS = {
    ".graphml": networks.read_graphml,
    ".gexf": networks.read_gexf,
    ".mtx": matrices.read_matrix_market,
    ".npz": matrices.read_npz,
    ".npy": matrices.read_npy,
}


class Matrix(NamedTuple):
    """An adjacency matrix, which knows its nodes only by their rows."""

    path: Path
    entries: scipy.sparse.coo_array


class Sources(NamedTuple):
    """`directed` is what the edges' format says, if it does. `is_array` marks ends that can only be numbers."""

    nodes: RowFile
    edges: RowFile | Matrix
    directed: bool | None = None
    is_array: bool = False


def held_as(setting: str) -> Any:
    if setting not in (values := held()):
        raise FarhopError(f"The run got its {setting} from Python. Pass them again, or set dataset.{setting}=<file>.")
    return values[setting]


def held_frame(setting: str) -> FrameFile:
    frame = as_polars(held_as(setting), setting)
    categories = [name for name, kind in frame.schema.items() if kind in (pl.Categorical, pl.Enum)]
    return FrameFile(Path(f"the frame of {setting}"), frame, categories=categories)


def open_rows(path: Path, role: Role, settings: CellSettings, separator: str | None, workspace: Workspace) -> RowFile:
    if extension(path) in PICKLES:
        raise FarhopError(
            f"{path} is a pickle, which could run code as it loads. "
            "Save it as .npy or Parquet, or load it yourself and pass it to farhop.runner.run."
        )
    if extension(path) in COLUMNAR:
        return FrameFile(path, read_columnar(path, workspace))
    if extension(path) in WORKBOOKS:
        book = Workbook(path, workspace)
        return SheetFile(book, book.sheet_for(role, getattr(settings, f"{role}_sheet", None)))
    return TextFile(path, _text(path, role, settings, workspace), separator)


def _text(path: Path, role: Role, settings: CellSettings, workspace: Workspace) -> str:
    key = f"{role}_encoding" if hasattr(settings, f"{role}_encoding") else "encoding"
    return read_text(path, getattr(settings, key) or settings.encoding, f"dataset.{key}", workspace)


@dataclass(frozen=True, kw_only=True)
class SourceSettings(CellSettings):
    """Where the nodes and the edges are. `graph` stands in for whichever of the two is not named."""

    graph: str | None = None
    nodes: str | None = None
    edges: str | None = None
    directed: bool | Literal["auto"] = "auto"
    separator: Separator | None = None
    node_encoding: str | None = None
    edge_encoding: str | None = None
    node_sheet: str | None = None
    edge_sheet: str | None = None
    adjacency: str | None = None
    edge_format: Literal["auto", "matrix", "adjlist"] = "auto"

    def open(self, workspace: Workspace) -> Sources:
        of_nodes, of_edges = ("graph" if self.graph and not getattr(self, key) else key for key in ("nodes", "edges"))
        # Both are looked for before either is read.
        node_path, edge_path = self._path(of_nodes), self._path(of_edges)
        edges = self._open(edge_path, of_edges, "edge", workspace)
        is_shared = node_path == edge_path and (of_nodes == of_edges or getattr(self, of_nodes) != HELD)
        has_both = is_shared and isinstance(edges, Network)
        nodes = edges if has_both else self._open(node_path, of_nodes, "node", workspace)
        if isinstance(nodes, TextFile) and networks.PAJEK.match(nodes.text):
            nodes = Network(None, None)
        if isinstance(nodes, Network):
            if nodes.nodes is None:
                raise FarhopError(f"{node_path} holds only edges. Name a table of labels with dataset.nodes=<file>.")
            nodes = FrameFile(node_path, nodes.nodes, "id")
        elif isinstance(nodes, SheetFile) and nodes.path == getattr(edges, "path", None) and of_edges == "graph":
            raise FarhopError(f"{node_path} has one sheet. Name it as dataset.nodes, and the edges as dataset.edges.")
        if isinstance(edges, TextFile) and networks.PAJEK.match(edges.text):
            edges = networks.parse_pajek(edge_path, edges.text, [row.cells for row in nodes.head], workspace)
        if not isinstance(edges, Network):
            return Sources(nodes, edges)
        if scipy.sparse.issparse(edges.edges):
            return Sources(nodes, Matrix(edge_path, edges.edges))
        return Sources(nodes, FrameFile(edge_path, edges.edges), edges.directed, edges.edges.dtypes[0].is_numeric())

    def _path(self, setting: str) -> Path:
        if (name := getattr(self, setting)) is None and not (self.nodes or self.edges):
            raise FarhopError("This dataset needs dataset.nodes=<file> and dataset.edges=<file>, or dataset.graph.")
        return Path(f"the {setting} given") if name == HELD else existing_file(name, f"dataset.{setting}")

    def _open(self, path: Path, setting: str, role: Role, workspace: Workspace) -> RowFile | Network:
        if getattr(self, setting) == HELD:
            if is_a(value := held_as(setting), "networkx", "Graph"):
                return networks.frames_of(value, workspace)
            return held_frame(setting) if is_frame(value) or role == "node" else matrices.from_array(value, path)
        if reader := READERS.get(ending := extension(path)):
            return reader(path, workspace)
        if ending == ".mat":
            return matrices.read_matlab(path, self.adjacency, self.label, workspace)
        if ending == ".gml":
            return networks.parse_gml(path, _text(path, role, self, workspace), workspace)
        if ending == ".adjlist" or (role, self.edge_format) == ("edge", "adjlist"):
            text = _text(path, role, self, workspace)
            separator = self.separator or TextFile(path, text, None).separator
            return networks.parse_adjacency_list(path, text, separator, self.directed is True, workspace)
        return open_rows(path, role, self, self.separator, workspace)
