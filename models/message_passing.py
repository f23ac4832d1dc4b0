"""GCN, GraphSAGE and GAT."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal

import torch.nn.functional as F
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import (
    FLOATS_PER_ATTENTION,
    Aggregator,
    BothDirections,
    GATLayer,
    GCNLayer,
    SAGELayer,
    affine,
    with_residual,
)
from farhop.models.graphs import mask_rows
from farhop.models.inputs import LayeredInputs
from farhop.models.layered import LayeredModel
from farhop.models.ops.fused import IDENTITY, RELU
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Size

Norm = Literal["none", "layer", "batch"]
Activation = Literal["relu", "elu", "none"]


class ConvolutionStack(LayeredModel):
    r"""Convolutions with the switches of `"Classic GNNs are Strong Baselines" <https://arxiv.org/abs/2406.08993>`_.

    .. math::
        h \leftarrow \mathrm{Drop}(\sigma(\mathrm{Norm}(\mathrm{conv}(h) + [\mathrm{residual}] \, W h)))

    Args:
        input_layer: Begin with a linear map to the hidden width, and dropout.
        output_layer: Every convolution has the hidden width, and a linear classifier follows. Otherwise the last
            convolution gives the logits, with nothing after it but the residual.
        residual: A learnt linear map beside each convolution.
        norm, activation: Norm and :math:`\sigma`.
    """

    supports_reach = True

    def __init__(
        self,
        new_layer: Callable[[int, int, bool], nn.Module],
        widths: tuple[int, int, int],
        layers: int,
        dropout: float,
        input_dropout: float,
        input_layer: bool,
        output_layer: bool,
        residual: bool,
        norm: Norm,
        activation: Activation,
    ) -> None:
        super().__init__()
        num_features, hidden, num_classes = widths
        self.dropout, self.input_dropout, self.activation = dropout, input_dropout, activation
        self.hidden_layers = layers if output_layer else layers - 1
        sizes = [hidden if input_layer else num_features, *[hidden] * self.hidden_layers, num_classes][: layers + 1]
        pairs = list(pairwise(sizes))
        new_norm = {"none": None, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}[norm]

        self.input_layer = nn.Linear(num_features, hidden) if input_layer else None
        self.layers = nn.ModuleList(new_layer(*pair, index == self.hidden_layers) for index, pair in enumerate(pairs))
        self.residuals: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairs if residual)
        self.norms = nn.ModuleList(new_norm(hidden) for _ in range(self.hidden_layers) if new_norm)
        self.output_layer = nn.Linear(hidden, num_classes) if output_layer else None
        if norm == "batch":
            self._freeze_shifts()

    def _freeze_shifts(self) -> None:
        """Batch normalisation subtracts these biases again, so their gradient is rounding noise. Adam would make whole
        steps of it, behind which the running means lag."""
        before = [self.input_layer, *(norm if self.activation == "none" else None for norm in self.norms)]
        for index, layer in enumerate(self.layers[: self.hidden_layers]):
            parts = [layer, getattr(layer, "fc_self", None), *self.residuals[index : index + 1]]
            # A shift of all inputs only shifts a mean's output.
            if getattr(layer, "is_mean", False):
                parts += [getattr(layer, "projection", None), None if self.dropout else before[index]]
            for part in parts:
                if (bias := getattr(part, "bias", None)) is not None:
                    bias.requires_grad_(False)

    def keep_directions_apart(self) -> None:
        self.layers = nn.ModuleList(map(BothDirections, self.layers))

    def embed(self, features: Features) -> Features:
        x = ops.dropout(features, self.input_dropout, self.training)
        return x if self.input_layer is None else ops.dropout(affine(self.input_layer, x), self.dropout, self.training)

    def convolve(self, index: int, graph: Any, h: Features, initial: None) -> Tensor:
        layer = self.layers[index]
        out = with_residual(layer, self.residuals[index], graph, h) if self.residuals else layer(graph, h)
        if index == self.hidden_layers:
            return out
        norm: Any = self.norms[index] if self.norms else None
        if isinstance(norm, nn.LayerNorm):
            out, norm = norm(out), None
        elif self.training and len(out) < 2:
            # A block can have one receiver, which is too few for batch statistics.
            norm = None
        if self.activation == "elu":
            out = out if norm is None else ops.norm_act_drop(out, norm, IDENTITY, 0, self.training)
            return ops.dropout(F.elu(out), self.dropout, self.training, mask_rows(graph))
        slope = RELU if self.activation == "relu" else IDENTITY
        return ops.norm_act_drop(out, norm, slope, self.dropout, self.training, rows=mask_rows(graph))


class GCN(ConvolutionStack):
    r"""`"Semi-Supervised Classification with Graph Convolutional Networks" <https://arxiv.org/abs/1609.02907>`_.

    .. math::
        H' = \tilde{D}^{-1/2} \tilde{A} \tilde{D}^{-1/2} H W + b
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        self_loops: bool,
        dropout: DropRate,
        input_dropout: DropRate,
        input_layer: bool = False,
        output_layer: bool = False,
        residual: bool = False,
        norm: Norm = "none",
        activation: Activation = "relu",
    ) -> None:
        def new_layer(in_width: int, out_width: int, gives_logits: bool) -> nn.Module:
            return GCNLayer(in_width, out_width)

        switches = input_layer, output_layer, residual, norm, activation
        super().__init__(new_layer, (num_features, hidden, num_classes), layers, dropout, input_dropout, *switches)
        self.inputs = LayeredInputs(self_loops, sparse_features=True, depth=layers, width=hidden)


class GraphSAGE(ConvolutionStack):
    r"""`"Inductive Representation Learning on Large Graphs" <https://arxiv.org/abs/1706.02216>`_.

    .. math::
        h'_i = W_1 h_i + W_2 \, \mathrm{mean}_j \, h_j + b

    With `aggregator=gcn`, one matrix acts on the mean of the node and its neighbours. `pool` replaces the mean by
    :math:`\max_j \mathrm{ReLU}(W_p h_j + b_p)`.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        aggregator: Aggregator,
        dropout: DropRate,
        input_dropout: DropRate,
        input_layer: bool = False,
        output_layer: bool = False,
        residual: bool = False,
        norm: Norm = "none",
        activation: Activation = "relu",
    ) -> None:
        def new_layer(in_width: int, out_width: int, gives_logits: bool) -> nn.Module:
            return SAGELayer(in_width, out_width, aggregator)

        switches = input_layer, output_layer, residual, norm, activation
        super().__init__(new_layer, (num_features, hidden, num_classes), layers, dropout, input_dropout, *switches)
        # DGL's gcn aggregator adds the node itself.
        self.inputs = LayeredInputs(
            aggregator != "gcn", sparse_features=input_layer or aggregator != "pool", depth=layers, width=hidden
        )


class GAT(ConvolutionStack):
    r"""`"Graph Attention Networks" <https://arxiv.org/abs/1710.10903>`_. For each head, with :math:`z = W h`:

    .. math::
        h'_i = \sum_j \mathrm{Drop}(\mathrm{softmax}_j(\mathrm{LeakyReLU}(a_1 \cdot z_i + a_2 \cdot z_j))) \, z_j + b

    Args:
        hidden, heads: The width of one head, and how many a hidden layer concatenates.
        output_heads: How many a layer that gives the logits averages.
        init: Whose initial weights the layers get. A deep stack learns much faster from PyG's.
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
        bias: bool,
        dropout: DropRate,
        input_dropout: DropRate,
        attention_dropout: DropRate,
        input_layer: bool,
        output_layer: bool,
        residual: bool,
        norm: Norm,
        activation: Activation,
        init: Literal["dgl", "pyg"] = "dgl",
    ) -> None:
        def new_layer(in_width: int, out_width: int, gives_logits: bool) -> nn.Module:
            shape = (out_width, output_heads) if gives_logits else (hidden, heads)
            layer = GATLayer(in_width, *shape, attention_dropout, bias, average=gives_logits)
            if init == "pyg":
                layer.reset_as_pyg()
            return layer

        switches = input_layer, output_layer, residual, norm, activation
        widths = (num_features, hidden * heads, num_classes)
        super().__init__(new_layer, widths, layers, dropout, input_dropout, *switches)
        self.inputs = LayeredInputs(
            sparse_features=True,
            depth=layers,
            width=hidden * heads,
            arc_floats=FLOATS_PER_ATTENTION * heads,
            node_floats=hidden * heads,
        )
