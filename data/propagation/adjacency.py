"""The sparse index that propagation reads: for each node, the nodes it receives from."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from farhop.data.arrays import key_of, spans
from farhop.data.cache import EntryWriter
from farhop.data.graph import Edges
from farhop.data.progress import progress
from farhop.data.workspace import Workspace

EDGES_AT_ONCE = 2**20
BYTES_PER_SORTED_ARC = 8


@dataclass(frozen=True)
class Structure:
    """Which arcs an index holds.

    Args:
        edges: `stored` as published; `reversed` adds a reversed copy of each; `symmetric` also drops repeats.
        self_loops: Give every node exactly one. Otherwise the stored loops stay as they are.
    """

    edges: Literal["stored", "reversed", "symmetric"]
    self_loops: bool

    def on(self, graph: Edges) -> "Structure":
        return Structure("reversed", self.self_loops) if graph.undirected and self.edges == "stored" else self

    def most_arcs(self, graph: Edges) -> int:
        directions = 1 if self.on(graph).edges == "stored" else 2
        return directions * graph.num_edges + self.self_loops * graph.num_nodes


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Each node's senders. CSR arrays. Offsets are 64-bit, since papers100M has over 2^31 arcs; node ids are 32-bit.

    Args:
        relations: Each arc's, in the index of a typed graph.
    """

    offsets: np.ndarray
    sources: np.ndarray
    relations: np.ndarray | None = None

    @staticmethod
    def from_entry(arrays: dict[str, np.ndarray]) -> "Adjacency":
        # Plain views index faster than memory maps do.
        return Adjacency(*(np.asarray(arrays[key]) for key in ("offsets", "sources", "relations") if key in arrays))

    @property
    def num_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def num_arcs(self) -> int:
        return len(self.sources)

    def in_degrees(self) -> np.ndarray:
        return np.diff(self.offsets)

    def out_degrees(self) -> np.ndarray:
        degrees = np.zeros(self.num_nodes, np.int64)
        for span in spans(self.num_arcs, EDGES_AT_ONCE):
            np.add.at(degrees, self.sources[span], 1)
        return degrees

    def targets(self) -> np.ndarray:
        return np.arange(self.num_nodes, dtype=np.int32).repeat(self.in_degrees())

    def select(self, rows: np.ndarray) -> "Adjacency":
        """The given rows, in that order. Sources keep their ids."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], lengths.cumsum()])
        return self._take(offsets, (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]))

    def component(self, nodes: np.ndarray) -> "Adjacency":
        """Sorted nodes that no arc joins to any other, renumbered from 0."""
        rows, position = self.select(nodes), np.empty(self.num_nodes, np.int32)
        position[nodes] = np.arange(len(nodes))
        return Adjacency(rows.offsets, position[rows.sources], rows.relations)

    def keep(self, kept: np.ndarray) -> "Adjacency":
        """The arcs that a mask marks."""
        return self._take(np.concatenate([[0], kept.cumsum()])[self.offsets], kept)

    def _take(self, offsets: np.ndarray, arcs: np.ndarray) -> "Adjacency":
        return Adjacency(offsets, self.sources[arcs], None if self.relations is None else self.relations[arcs])


def cut_rows(offsets: np.ndarray, most_rows: int, most_arcs: int) -> list[slice]:
    """Consecutive spans of rows within both limits. A single row may exceed the limit on arcs."""
    bounds, rows = [0], len(offsets) - 1
    while (start := bounds[-1]) < rows:
        by_arcs = int(np.searchsorted(offsets, offsets[start] + most_arcs, side="right")) - 1
        bounds.append(max(start + 1, min(by_arcs, start + most_rows)))
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def adjacency_entry(graph: Edges, structure: Structure) -> str:
    return f"index-{key_of(graph.key, asdict(structure.on(graph)))}"


def build_adjacency(graph: Edges, structure: Structure, workspace: Workspace) -> Adjacency:
    structure = structure.on(graph)
    arrays = workspace.cache.fetch(
        adjacency_entry(graph, structure),
        f"the index of {graph.num_nodes:,} nodes and their {structure.edges} edges",
        lambda entry: _write(entry, graph, structure, workspace),
    )
    return Adjacency.from_entry(arrays)


def _write(entry: EntryWriter, graph: Edges, structure: Structure, workspace: Workspace) -> None:
    """Sort the arcs by target, one range of targets at a time, so that memory holds only that range."""
    nodes = graph.num_nodes
    with_repeats = np.zeros(nodes + 1, np.int64)
    for _, targets in _arcs(graph, structure):
        np.add.at(with_repeats[1:], targets, 1)
    np.cumsum(with_repeats, out=with_repeats)
    room = workspace.block_memory - 2 * with_repeats.nbytes
    ranges = cut_rows(with_repeats, nodes, max(room, workspace.block_memory // 4) // BYTES_PER_SORTED_ARC)

    offsets = np.zeros(nodes + 1, np.int64)
    with entry.stream("sources", (-1,), np.int32) as writer, progress("Indexing edges", len(ranges)) as bar:
        for rows in ranges:
            arcs = _sorted_arcs(graph, structure, rows, with_repeats[rows.stop] - with_repeats[rows.start])
            for span in spans(len(arcs), EDGES_AT_ONCE):
                piece = arcs[span]
                if structure.edges == "symmetric":
                    piece = piece[np.diff(piece, prepend=arcs[span.start - 1] if span.start else -1) != 0]
                np.add.at(offsets[1:], piece >> 32, 1)
                writer.append(piece & 0xFFFFFFFF)
            # Both names must go before the next range is allocated.
            arcs = piece = np.empty(0, np.int64)
            bar.advance()
    entry.save("offsets", np.cumsum(offsets, out=offsets))


def _sorted_arcs(graph: Edges, structure: Structure, rows: slice, count: int) -> np.ndarray:
    """The arcs into `rows`, each packed into one integer with the target in its upper half."""
    packed, filled = np.empty(count, np.int64), 0
    for sources, targets in _arcs(graph, structure):
        if rows.stop - rows.start < graph.num_nodes:
            inside = np.flatnonzero((targets >= rows.start) & (targets < rows.stop))
            sources, targets = sources[inside], targets[inside]
        packed[filled : filled + len(targets)] = targets.astype(np.int64) << 32 | sources
        filled += len(targets)
    packed.sort()
    return packed


def _arcs(graph: Edges, structure: Structure) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for piece in graph.edge_pieces(EDGES_AT_ONCE):
        sources, targets = np.ascontiguousarray(piece.T)
        if structure.self_loops:
            distinct = sources != targets
            sources, targets = sources[distinct], targets[distinct]
        yield sources, targets
        if structure.edges != "stored":
            yield targets, sources
    if structure.self_loops:
        for span in spans(graph.num_nodes, EDGES_AT_ONCE):
            loops = np.arange(span.start, span.stop, dtype=np.int32)
            yield loops, loops
