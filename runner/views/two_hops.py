"""The whole graph, for a model whose memory grows with the pairs of nodes that are two hops apart."""

from functools import cached_property

import numpy as np

from farhop.data.arrays import spans
from farhop.runner.views.graph import BYTES_PER_ARC, GraphView

# The rounds, their concatenation and its dropout, with a gradient.
BYTES_PER_FLOAT = 16
EDGES_AT_ONCE = 2**22


class TwoHopView(GraphView):
    """A hub joins all its neighbours to each other, so there can be far more pairs than edges."""

    memory_remedy = "choose a model that does not pair each node with its neighbours' neighbours, such as model=gprgnn"

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        if batch_rows:
            bytes_per_row += BYTES_PER_FLOAT * self.inputs.width
        return super().memory_bytes(batch_rows, bytes_per_row) + BYTES_PER_ARC * self._most_pairs

    @cached_property
    def _most_pairs(self) -> int:
        """No node has more than its neighbours' degrees add up to."""
        edges, nodes = self.problem.graph.edges, self.problem.graph.num_nodes
        pieces = [edges[span] for span in spans(len(edges), max(EDGES_AT_ONCE, nodes))]
        degrees, walks = np.zeros(nodes), np.zeros(nodes)
        for piece in pieces:
            degrees += np.bincount(piece.ravel(), minlength=nodes)
        for piece in pieces:
            walks += np.bincount(piece.ravel(), degrees[piece[:, ::-1]].ravel(), minlength=nodes)
        return int(walks.clip(max=nodes).sum())
