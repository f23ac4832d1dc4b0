"""GCN and GraphSAGE on DGL's layers, over the whole graph."""

from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn

from farhop.data import import_dgl
from farhop.models import ops
from farhop.models.inputs import GraphInputs
from farhop.models.ops.fused import RELU
from farhop.models.settings import DropRate, OneOrMore, Size

dgl = import_dgl()
dgl_nn = import_module("dgl.nn.pytorch")


class _ConvolutionStack(nn.Module):
    """Dropout, then convolutions with ReLU and dropout between them.

    Shapes:
        graph with N nodes; features (N, F), dense or sparse; output (N, C)
    """

    def __init__(
        self, widths: list[int], new_layer: Callable[[int, int], nn.Module], dropout: float, input_dropout: float
    ) -> None:
        super().__init__()
        self.dropout, self.input_dropout = dropout, input_dropout
        self.layers = nn.ModuleList(new_layer(*pair) for pair in pairwise(widths))

    def forward(self, graph: Any, features: Tensor | ops.SparseRows) -> Tensor:
        first, *rest = self.layers
        if isinstance(features, ops.SparseRows):
            h = self.on_sparse(first, graph, features.dropout(self.input_dropout, self.training))
        else:
            h = first(graph, ops.dropout(features, self.input_dropout, self.training))
        for layer in rest:
            h = layer(graph, ops.norm_act_drop(h, None, RELU, self.dropout, self.training))
        return h

    def on_sparse(self, layer: Any, graph: Any, x: ops.SparseRows) -> Tensor:
        """What `layer(graph, x)` gives for dense x. Aggregation is linear, so the weights may go first."""
        raise NotImplementedError


class GCN(_ConvolutionStack):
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
    ) -> None:
        def new_layer(in_width: int, out_width: int) -> nn.Module:
            # Without self-loops, a node with no edges gets the bias alone.
            return dgl_nn.GraphConv(in_width, out_width, allow_zero_in_degree=True)

        super().__init__([num_features, *[hidden] * (layers - 1), num_classes], new_layer, dropout, input_dropout)
        self.inputs = GraphInputs(self_loops, sparse_features=True)

    def on_sparse(self, layer: Any, graph: Any, x: ops.SparseRows) -> Tensor:
        before, after = (
            degrees.clamp_min(1).unsqueeze(1) ** -0.5 for degrees in (graph.out_degrees(), graph.in_degrees())
        )
        return torch.addcmul(layer.bias, dgl.ops.copy_u_sum(graph, (x @ layer.weight) * before), after)


class GraphSAGE(_ConvolutionStack):
    r"""`"Inductive Representation Learning on Large Graphs" <https://arxiv.org/abs/1706.02216>`_, unsampled.

    .. math::
        h'_i = W_1 h_i + W_2 \, \mathrm{mean}_j \, h_j + b

    With `aggregator=gcn`, one matrix acts on the mean of the node and its neighbours.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        aggregator: Literal["mean", "gcn"],
        dropout: DropRate,
        input_dropout: DropRate,
    ) -> None:
        def new_layer(in_width: int, out_width: int) -> nn.Module:
            return dgl_nn.SAGEConv(in_width, out_width, aggregator)

        super().__init__([num_features, *[hidden] * (layers - 1), num_classes], new_layer, dropout, input_dropout)
        # DGL's gcn aggregator adds the node itself.
        self.inputs = GraphInputs(self_loops=aggregator == "mean", sparse_features=True)
        self.aggregator = aggregator

    def on_sparse(self, layer: Any, graph: Any, x: ops.SparseRows) -> Tensor:
        sent, degrees = x @ layer.fc_neigh.weight.T, graph.in_degrees().unsqueeze(1)
        received = dgl.ops.copy_u_sum(graph, sent)
        if self.aggregator == "gcn":
            return (received + sent) / (degrees + 1) + layer.bias
        return x @ layer.fc_self.weight.T + received / degrees + layer.fc_self.bias
