"""Permutohedral-GCN, and GAT-EDA, its structural half."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import torch
from annotated_types import Interval
from pydantic import PositiveFloat
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import FLOATS_PER_ATTENTION, affine
from farhop.models.graphs import arcs_of, node_data, receivers
from farhop.models.inputs import GRAPH_ID, LayeredInputs
from farhop.models.message_passing import Activation, ConvolutionStack, Norm
from farhop.models.ops.global_means import Blur, exact_means, lattice_means, lattices
from farhop.models.ops.sparse import Features
from farhop.models.probes import PositionProbe
from farhop.models.settings import DropRate, OneOrMore, Size


class PHGCN(ConvolutionStack):
    r"""`"Permutohedral-GCN: Graph Convolutional Networks with Global Attention" <https://arxiv.org/abs/2003.00635>`_.

    Each head computes values :math:`f_i = W h_i + b` and positions :math:`p_i = \Phi f_i`, and then

    .. math::
        s_i &= \sum_{j \in N(i) \cup \{i\}} \mathrm{softmax}_j(-\lambda_s \|p_i - p_j\|) \, f_j \\
        g_i &= \sum_{\text{all } j} \mathrm{softmax}_j(-\lambda_g \|p_i - p_j\|) \, f_j

    A hidden layer concatenates both halves of all heads. A layer that gives the logits averages them.

    Args:
        hidden, heads, output_heads: As in GAT.
        dimensions: Of the positions.
        structural_decay, global_decay: :math:`\lambda_s` and :math:`\lambda_g`.
        global_attention: How :math:`g` is computed. `self` is the control :math:`g_i = f_i`, and `none` is GAT-EDA.
        blur: How the lattice imitates the exponential.
        attention_dropout: On the structural half.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        heads: OneOrMore,
        output_heads: OneOrMore,
        layers: OneOrMore,
        dimensions: Annotated[int, Interval(ge=1, le=32)],
        structural_decay: PositiveFloat,
        global_attention: Literal["lattice", "exact", "self", "none"],
        global_decay: PositiveFloat,
        blur: Blur,
        dropout: DropRate,
        input_dropout: DropRate,
        attention_dropout: DropRate,
        input_layer: bool,
        output_layer: bool,
        residual: bool,
        norm: Norm,
        activation: Activation,
    ) -> None:
        halves = 1 if global_attention == "none" else 2
        ways: dict[str, Callable[..., Tensor]] = {"lattice": partial(lattice_means, blur=blur), "exact": exact_means}
        global_means = ways.get(global_attention)

        def new_layer(in_width: int, out_width: int, gives_logits: bool) -> nn.Module:
            shape = (output_heads, out_width, dimensions) if gives_logits else (heads, hidden, dimensions)
            decays = structural_decay, global_decay
            return DistanceLayer(in_width, shape, decays, halves, global_means, attention_dropout, gives_logits)

        width, switches = halves * heads * hidden, (input_layer, output_layer, residual, norm, activation)
        super().__init__(new_layer, (num_features, width, num_classes), layers, dropout, input_dropout, *switches)
        # A point may have d + 1 vertices of its own, each with its values and its neighbours' ids.
        m = dimensions + 1
        lattice_floats = sum(m * (hidden + 2 * len(taps) * m) for *_, taps in lattices(blur, dimensions))
        # The backward pass of one lattice at a time holds two grids, with the values times each coordinate.
        lattice_floats += 2 * m * m * hidden // layers
        self.inputs = LayeredInputs(
            sparse_features=True,
            depth=layers,
            width=width,
            local=global_means is None,
            arc_floats=heads * (FLOATS_PER_ATTENTION + 3 * dimensions),
            node_floats=width + heads * lattice_floats if global_attention == "lattice" else width,
        )


class DistanceLayer(nn.Module):
    """One layer of attention by distance.

    `shape` is (heads, head width, dimensions). With two halves and no `global_means`, the second is the value.
    """

    def __init__(
        self,
        in_width: int,
        shape: tuple[int, int, int],
        decays: tuple[float, float],
        halves: int,
        global_means: Callable[..., Tensor] | None,
        attention_dropout: float,
        average: bool,
    ) -> None:
        super().__init__()
        heads, width, dimensions = shape
        self.structural_decay, self.global_decay = decays
        self.halves, self.global_means = halves, global_means
        self.attention_dropout, self.average = attention_dropout, average
        self.is_mean = not attention_dropout
        self.projection = nn.Linear(in_width, heads * width)
        nn.init.xavier_uniform_(self.projection.weight)
        nn.init.zeros_(self.projection.bias)
        bound = (6 / (width + dimensions)) ** 0.5
        self.embedding = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
        self.probe = PositionProbe()

    def forward(self, graph: Any, x: Features) -> Tensor:
        f = ops.full_precision(affine(self.projection, x)).unflatten(1, self.embedding.shape[:2])  # (N, H, width)
        with torch.autocast(f.device.type, enabled=False):
            p = self.probe(torch.einsum("nhw,hwd->nhd", f, self.embedding).contiguous())
            halves = [self._structural(graph, f, p)]
            if self.halves == 2:
                halves.append(self._global(graph, f, p))
        out = torch.cat(halves, dim=1)
        return out.mean(dim=1) if self.average else out.flatten(1)

    def _structural(self, graph: Any, f: Tensor, p: Tensor) -> Tensor:
        arcs, score = arcs_of(graph, f.device), ops.Score("distance", self.structural_decay)
        return ops.attend(arcs, score, p, receivers(graph, p), f, self.attention_dropout, self.training)

    def _global(self, graph: Any, f: Tensor, p: Tensor) -> Tensor:
        if self.global_means is None:
            return receivers(graph, f)
        positions, values = self.global_decay * p.transpose(0, 1), f.transpose(0, 1)
        return self.global_means(positions, values, graph_ids=node_data(graph, GRAPH_ID, f.device)).transpose(0, 1)
