"""The index of a typed graph: every edge in both directions, each arc with the number of its relation."""

import numpy as np

from farhop.data.arrays import key_of
from farhop.data.cache import EntryWriter
from farhop.data.graph import Graph
from farhop.data.propagation import weighted
from farhop.data.propagation.adjacency import Adjacency, offsets_of
from farhop.data.workspace import Workspace

# Relation r of the schema is 2r + 1 forwards and 2r + 2 backwards. All edges of an untyped graph are 1.
SELF_LOOP = 0
BYTES_PER_SORTED_ARC = 40


def typed_entry(graph: Graph) -> str:
    return f"typed-index-{key_of(graph.key)}"


def typed_adjacency(graph: Graph, workspace: Workspace) -> Adjacency:
    """Without repeats, and with one self-loop for each node. A node's arcs are sorted by relation."""

    def build(entry: EntryWriter) -> None:
        assert graph.schema
        size = BYTES_PER_SORTED_ARC * (2 * graph.num_edges + graph.num_nodes)
        workspace.require_memory(size, "Indexing the typed edges")
        loops = np.arange(graph.num_nodes)
        packed, weights = [loops << 32 | loops], list[np.ndarray]()
        for span in graph.schema.edge_spans.values():
            edges = np.asarray(graph.edges[span], np.int64)
            apart = edges[:, 0] != edges[:, 1]
            for ends in (edges[apart], edges[apart, ::-1]):
                if graph.weights is None:
                    packed.append(_distinct(ends[:, 1] << 32 | ends[:, 0]))
                else:
                    arcs, totals = weighted.summed(ends, graph.weights[span][apart])
                    packed.append(arcs)
                    weights.append(totals)
        relations, arcs = np.arange(len(packed), dtype=np.int32).repeat(list(map(len, packed))), np.concatenate(packed)
        del packed
        order = np.argsort(arcs >> 32, kind="stable")
        entry.save("offsets", offsets_of(np.bincount(arcs >> 32)))
        entry.save("sources", arcs.astype(np.int32)[order])
        entry.save("relations", relations[order])
        if weights:
            own = weighted.self_loops(arcs[len(loops) :], np.concatenate(weights), len(loops))[1]
            entry.save("weights", np.concatenate([own, *weights])[order])

    description = f"the index of {graph.num_nodes:,} nodes and their typed edges"
    return Adjacency.from_entry(workspace.cache.fetch(typed_entry(graph), description, build))


def _distinct(values: np.ndarray) -> np.ndarray:
    """np.unique hashes, which is many times slower on a long list."""
    values.sort()
    return values[np.diff(values, prepend=-1) != 0]
