"""Precomputed hops along a directed graph's edges and against them, side by side."""

from torch import Tensor

from farhop.data.graph import Direction
from farhop.runner.views.hops import HopView


class BothDirectionsView(HopView):
    """A `HopView` whose hops have twice the features' width."""

    def _label_walks(self) -> dict[Direction, range]:
        """The directions share the label hops between them. A single hop cannot be shared, so it is undirected."""
        if (count := len(self._kept_label_hops)) == 1:
            return {"undirected": self._kept_label_hops}
        return {"in": range(1, 1 + (count + 1) // 2), "out": range(1, 1 + count // 2)}

    def _shaped(self, hops: Tensor) -> Tensor:
        return hops.unflatten(0, (-1, 2)).transpose(1, 2).flatten(2)

    def _by_walk(self, jacobian: Tensor) -> Tensor:
        return jacobian.unflatten(2, (2, -1)).transpose(1, 2).flatten(0, 1)
