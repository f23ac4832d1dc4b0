"""The sparse index that propagation reads: for each node, the nodes it receives from."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from farhop.data.arrays import key_of, spans
from farhop.data.cache import EntryWriter
from farhop.data.graph import Edges
from farhop.data.progress import Bar, progress
from farhop.data.propagation import weighted
from farhop.data.workspace import Workspace

EDGES_AT_ONCE = 2**20
BYTES_PER_SORTED_ARC = 8


@dataclass(frozen=True)
class Structure:
    """Which arcs an index holds.

    Args:
        edges: `stored` as published; `reversed` adds a reversed copy of each; `symmetric` also drops repeats. `in`
            is `stored` without repeats, and `out` is its reverse.
        self_loops: Give every node exactly one. Otherwise the stored loops stay as they are.
    """

    edges: Literal["stored", "reversed", "symmetric", "in", "out"]
    self_loops: bool

    @property
    def is_two_way(self) -> bool:
        return self.edges in ("reversed", "symmetric")

    @property
    def keeps_repeats(self) -> bool:
        return self.edges in ("stored", "reversed")

    def on(self, graph: Edges) -> "Structure":
        return Structure("reversed", self.self_loops) if graph.undirected and self.edges == "stored" else self

    def most_arcs(self, graph: Edges) -> int:
        directions = 2 if self.on(graph).is_two_way else 1
        return directions * graph.num_edges + (graph.num_nodes if self.self_loops else 0)


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Each node's senders. CSR arrays. Offsets are 64-bit, since papers100M has over 2^31 arcs; node ids are 32-bit.

    Args:
        relations: Each arc's, in the index of a typed graph, or of both directions.
        weights: Each arc's, all positive, in float32.
    """

    offsets: np.ndarray
    sources: np.ndarray
    relations: np.ndarray | None = None
    weights: np.ndarray | None = None

    @staticmethod
    def from_entry(arrays: dict[str, np.ndarray]) -> "Adjacency":
        # Plain views index faster than memory maps do.
        return Adjacency(**{key.name: np.asarray(arrays[key.name]) for key in fields(Adjacency) if key.name in arrays})

    @staticmethod
    def of_both(forwards: "Adjacency", backwards: "Adjacency") -> "Adjacency":
        """Each node's arcs from the first index as relation 1, and then those from the second as relation 2."""
        parts = forwards, backwards
        order = np.concatenate([part.targets() for part in parts]).argsort(kind="stable")
        weights = None if forwards.weights is None else np.concatenate([np.asarray(part.weights) for part in parts])
        relations = np.repeat(np.array([1, 2], np.int8), [part.num_arcs for part in parts])
        joined = Adjacency(forwards.offsets, np.concatenate([part.sources for part in parts]), relations, weights)
        return joined.take(forwards.offsets + backwards.offsets, order)

    @property
    def num_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def num_arcs(self) -> int:
        return len(self.sources)

    def in_degrees(self) -> np.ndarray:
        return np.diff(self.offsets)

    def in_weights(self) -> np.ndarray:
        """The degrees that normalise: each node's summed weights, or its number of arcs."""
        return self.in_degrees() if self.weights is None else np.bincount(self.targets(), self.weights, self.num_nodes)

    def out_weights(self) -> np.ndarray:
        if self.weights is not None:
            return np.bincount(self.sources, self.weights, self.num_nodes)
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
        offsets = offsets_of(lengths)
        return self.take(offsets, (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]))

    def component(self, nodes: np.ndarray) -> "Adjacency":
        """Sorted nodes that no arc joins to any other, renumbered from 0."""
        rows, position = self.select(nodes), np.empty(self.num_nodes, np.int32)
        position[nodes] = np.arange(len(nodes))
        return replace(rows, sources=position[rows.sources])

    def keep(self, kept: np.ndarray) -> "Adjacency":
        """The arcs that a mask marks."""
        return self.take(offsets_of(kept)[self.offsets], kept)

    def take(self, offsets: np.ndarray, arcs: np.ndarray) -> "Adjacency":
        return Adjacency(offsets, self.sources[arcs], *self.carried(arcs))

    def carried(self, arcs: np.ndarray | slice = slice(None)) -> tuple[np.ndarray | None, np.ndarray | None]:
        """These arcs' relations and weights."""
        relations, weights = (None if values is None else values[arcs] for values in (self.relations, self.weights))
        return relations, weights


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some consecutive rows starts, and where the last one ends."""
    return np.concatenate([[0], lengths.cumsum()])


def positive(degrees: np.ndarray) -> np.ndarray:
    """With 1 for a node without arcs, whose sum is zero anyway."""
    return np.where(degrees > 0, degrees, 1)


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
    description = f"the index of {graph.num_nodes:,} nodes and their {structure.edges} edges"
    build = partial(_write if graph.weights is None else _write_weighted, graph, structure, workspace)
    return Adjacency.from_entry(workspace.cache.fetch(adjacency_entry(graph, structure), description, build))


def _write(graph: Edges, structure: Structure, workspace: Workspace, entry: EntryWriter) -> None:
    """Sort the arcs by target, one range of targets at a time, so that memory holds only that range."""
    nodes = graph.num_nodes
    with_repeats = np.zeros(nodes + 1, np.int64)
    for _, targets in _arcs(graph, structure):
        np.add.at(with_repeats[1:], targets, 1)
    np.cumsum(with_repeats, out=with_repeats)
    room = workspace.block_memory - 2 * with_repeats.nbytes
    ranges = cut_rows(with_repeats, nodes, max(room, workspace.block_memory // 4) // BYTES_PER_SORTED_ARC)

    offsets = np.zeros(nodes + 1, np.int64)

    def sources_of(rows: slice, bar: Bar) -> Iterator[np.ndarray]:
        arcs = _sorted_arcs(graph, structure, rows, with_repeats[rows.stop] - with_repeats[rows.start])
        for span in spans(len(arcs), EDGES_AT_ONCE):
            piece = arcs[span]
            if not structure.keeps_repeats:
                piece = piece[np.diff(piece, prepend=arcs[span.start - 1] if span.start else -1) != 0]
            np.add.at(offsets[1:], piece >> 32, 1)
            yield piece & 0xFFFFFFFF
        bar.advance()

    with progress("Indexing edges", len(ranges)) as bar:
        entry.stream("sources", (-1,), np.int32, (piece for rows in ranges for piece in sources_of(rows, bar)))
    entry.save("offsets", np.cumsum(offsets, out=offsets))


def _write_weighted(graph: Edges, structure: Structure, workspace: Workspace, entry: EntryWriter) -> None:
    workspace.require_memory(weighted.BYTES_PER_ARC * structure.most_arcs(graph), "Indexing the weighted edges")
    edges = np.concatenate([np.empty((0, 2), np.int64), *graph.edge_pieces(EDGES_AT_ONCE)])
    edges = edges[:, ::-1] if structure.edges == "out" else edges
    weights, is_loop = np.asarray(graph.weights), edges[:, 0] == edges[:, 1]
    kept = ~(is_loop & structure.self_loops)
    turned = kept & structure.is_two_way & (structure.keeps_repeats | ~is_loop)
    arcs, weights = weighted.summed(np.r_[edges[kept], edges[turned, ::-1]], np.r_[weights[kept], weights[turned]])
    if structure.self_loops:
        loops, loop_weights = weighted.self_loops(arcs, weights, graph.num_nodes)
        places = arcs.searchsorted(loops)
        arcs, weights = np.insert(arcs, places, loops), np.insert(weights, places, loop_weights)
    entry.save("offsets", offsets_of(np.bincount(arcs >> 32, minlength=graph.num_nodes)))
    entry.save("sources", arcs.astype(np.int32))
    entry.save("weights", weights)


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
        yield (targets, sources) if structure.edges == "out" else (sources, targets)
        if structure.is_two_way:
            yield targets, sources
    if structure.self_loops:
        for span in spans(graph.num_nodes, EDGES_AT_ONCE):
            loops = np.arange(span.start, span.stop, dtype=np.int32)
            yield loops, loops
