"""The shape that every message-passing model has, so that one forward pass serves a graph and sampled blocks."""

from typing import Any

from torch import Tensor, nn

from farhop.models.convolutions import Features, receivers
from farhop.models.inputs import LayeredInputs


class LayeredModel(nn.Module):
    """`embed`, then `convolve` once for each layer, `combine` and `classify`. Only `convolve` sees edges.

    The runner also calls the steps itself, to take a large graph through one layer at a time.

    Attributes:
        restarts: `convolve` gets the output of `embed` as `initial`.
        jumps: `combine` gets the output of `embed` and of every layer, and not only the last.

    Shapes:
        a graph of N nodes, or one block for each layer; features (N, F), dense or sparse; output (N, C), or
        (len(rows), C)
    """

    inputs: LayeredInputs
    restarts = False
    jumps = False

    def embed(self, features: Features) -> Features:
        raise NotImplementedError

    def convolve(self, index: int, graph: Any, h: Any, initial: Any) -> Tensor:
        raise NotImplementedError

    def combine(self, layers: list[Tensor]) -> Tensor:
        return layers[-1]

    def classify(self, representation: Tensor) -> Tensor:
        return representation

    def represent(self, graph: Any, features: Features, rows: Tensor | None = None) -> Tensor:
        """The last representation: what a classifier reads, or the logits where there is none."""
        h = initial = self.embed(features)
        layers: list[Any] = [h] if self.jumps else []
        for index, arcs in enumerate(graph if isinstance(graph, list) else [graph] * self.inputs.depth):
            h = self.convolve(index, arcs, h, receivers(arcs, initial) if self.restarts else None)
            layers = [*(receivers(arcs, layer) for layer in layers if self.jumps), h]
        return self.combine([layer if rows is None else layer.index_select(0, rows) for layer in layers])

    def forward(self, graph: Any, features: Features, rows: Tensor | None = None) -> Tensor:
        return self.classify(self.represent(graph, features, rows))
