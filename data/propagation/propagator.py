"""An operator on a graph, with the plan for applying it: which node order, and how many columns at once."""

from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch

from farhop.data.arrays import key_of, spans
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError, size_text
from farhop.data.graph import Edges, Graph
from farhop.data.progress import say_once
from farhop.data.propagation.adjacency import Adjacency, adjacency_entry, build_adjacency
from farhop.data.propagation.operators import Operator
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.data.workspace import BLOCK_SHARE, Workspace

# Degrees, scales and the temporaries that make them.
BYTES_PER_NODE = 24
FLOATS_PER_CACHE_LINE = 16
# Smaller graphs already sit in the CPU's cache. benchmarks/propagation.py measures these limits.
ORDER_FROM_NODES = 250_000
ORDER_FROM_WORK = 1000
ORDER_FROM_GAIN = 0.25


class Propagator:
    """Applies an operator to a graph.

    Nothing is built until a hop is needed, so a run that finds its hops cached never reads the edges.

    Args:
        planned_work: Columns times hops, over all the caller's uses. Reordering must be worth that much.
    """

    def __init__(self, graph: Edges, operator: Operator, workspace: Workspace, planned_work: int = 0) -> None:
        self.graph, self.operator, self.workspace = graph, operator, workspace
        self._planned_work = planned_work

    @cached_property
    def key(self) -> str:
        return key_of(self.graph.key, asdict(self.operator.structure.on(self.graph)), self.operator.exponent)

    @cached_property
    def adjacency(self) -> Adjacency:
        adjacency = build_adjacency(self.graph, self.operator.structure, self.workspace)
        isolated = adjacency.num_nodes - np.count_nonzero(adjacency.in_degrees())
        # A subset of the relations leaves out whole types on purpose, and one direction many nodes.
        if isolated and isinstance(self.graph, Graph) and self.operator.structure.edges not in ("in", "out"):
            say_once(
                f"{isolated:,} of {adjacency.num_nodes:,} nodes have no incoming edge, so each hop gives them zeros."
            )
        return adjacency

    @cached_property
    def hop(self) -> SparseHop:
        exponent, device = self.operator.exponent, self.workspace.device
        if ordered := self._ordered_index():
            return SparseHop(Adjacency.from_entry(ordered), exponent, device, np.asarray(ordered["position"]))
        return SparseHop(self.adjacency, exponent, device)

    def column_blocks(self, columns: int, copies: int, held: int = 0) -> list[slice]:
        """Spans of columns so narrow that `copies` blocks over all nodes fit beside `held` other bytes."""
        nodes, workspace = self.graph.num_nodes, self.workspace
        fixed = BYTES_PER_NODE * nodes + held
        room = workspace.block_memory - fixed
        if room < 4 * nodes * copies:
            raise FarhopError(
                f"Propagating over {nodes:,} nodes needs at least "
                f"{size_text((fixed + 4 * nodes * copies) / BLOCK_SHARE)} of memory, and the budget is "
                f"{size_text(workspace.memory)}. Raise memory_gb."
            )
        if workspace.device != "cpu":
            room = min(room, torch.cuda.mem_get_info(workspace.device)[0] // 2)
        width = max(1, room // (4 * nodes * copies))
        if FLOATS_PER_CACHE_LINE < width < columns:
            width -= width % FLOATS_PER_CACHE_LINE
        return list(spans(columns, width))

    def index_bytes(self) -> int:
        """The disk space that the index, and its reordered copy, have yet to take."""
        entry = adjacency_entry(self.graph, self.operator.structure)
        index = 0 if self.workspace.cache.has(entry) else self._index_size()
        reordered = self._index_size() if self._may_order() and not self._has_order() else 0
        return index + reordered

    def _index_size(self) -> int:
        arc_bytes = 4 if self.graph.weights is None else 8
        return arc_bytes * self.operator.structure.most_arcs(self.graph) + 12 * self.graph.num_nodes

    def _order_entry(self) -> str:
        return adjacency_entry(self.graph, self.operator.structure).replace("index", "order")

    def _has_order(self) -> bool:
        return self.workspace.cache.has(self._order_entry())

    def _may_order(self) -> bool:
        return (
            self.workspace.device == "cpu"
            and self.graph.weights is None
            and self.graph.num_nodes >= ORDER_FROM_NODES
            and self._planned_work >= ORDER_FROM_WORK
            # Reordering reads the index at random, which is too slow from disk.
            and self._index_size() + 2 * BYTES_PER_NODE * self.graph.num_nodes <= self.workspace.memory
        )

    def _ordered_index(self) -> dict[str, np.ndarray]:
        """Empty where reordering would not pay. That verdict is cached too."""
        if not (self._has_order() or self._may_order()):
            return {}

        def build(entry: EntryWriter) -> None:
            from farhop.data.propagation import ordering

            if (before := ordering.near_share(self.adjacency)) > 1 - ORDER_FROM_GAIN:
                return
            order = ordering.locality_order(self.adjacency)
            position = ordering.positions(order)
            if ordering.near_share(self.adjacency, position) - before >= ORDER_FROM_GAIN:
                ordering.write_reordered(entry, self.adjacency, order, position)

        description = f"the index of {self.graph.num_nodes:,} nodes, ordered for locality"
        return self.workspace.cache.fetch(self._order_entry(), description, build)
