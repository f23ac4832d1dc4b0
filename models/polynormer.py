"""Polynormer: attention over the neighbours, then over all nodes, each multiplied by a map of the node itself."""

from typing import Any

import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import BothDirections, GATLayer, affine
from farhop.models.graphs import within_each_graph
from farhop.models.inputs import GraphInputs
from farhop.models.ops.fused import RELU
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Share, Size


class Polynormer(nn.Module):
    r"""`"Polynomial-Expressive Graph Transformer in Linear Time" <https://arxiv.org/abs/2403.01232>`_, with ReLU.

    A local layer computes

    .. math::
        Y = \mathrm{Drop}(\mathrm{ReLU}(\mathrm{GAT}(X) + X W)), \qquad
        X' = (1 - \beta) \, \mathrm{Norm}(\mathrm{ReLU}(X W_H) \odot Y) + \beta \, Y

    The normalised sum of the local layers' outputs enters the global layers. With :math:`K = \mathrm{sigmoid}(X W_K)`
    as each head's keys and queries:

    .. math::
        X' = \mathrm{Drop}(\mathrm{ReLU}((\mathrm{Norm}(K K^T X W_V / K K^T \mathbf{1}) \odot (X W_H + \beta)) W_O))

    Args:
        hidden, heads: The width of one head, and how many are concatenated.
        layers, global_layers: The numbers of local and global layers. The global ones share :math:`W_O`.
        beta: Where the learnt :math:`\beta` start. With `None` they are sigmoids of Glorot's random weights.
        local_epochs: For so many epochs, a classifier of its own reads the local sum, and the global layers rest.

    Shapes:
        a graph of N nodes; features (N, F), dense or sparse; output (N, C)
    """

    is_global: Tensor

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        heads: OneOrMore,
        layers: OneOrMore,
        global_layers: OneOrMore,
        beta: Share | None,
        local_epochs: NonNegativeInt,
        dropout: DropRate,
        input_dropout: DropRate,
        global_dropout: DropRate,
    ) -> None:
        super().__init__()
        self.inputs, width = GraphInputs(sparse_features=True), hidden * heads
        self.local_epochs = local_epochs
        self.dropout, self.input_dropout, self.global_dropout = dropout, input_dropout, global_dropout
        self.input_layer = nn.Linear(num_features, width)
        self.layers = nn.ModuleList(LocalLayer(hidden, heads, dropout) for _ in range(layers))
        self.global_layers = nn.ModuleList(GlobalLayer(hidden, heads) for _ in range(global_layers))
        self.local_betas, self.global_betas = Betas(layers, width, beta), Betas(global_layers, width, beta)
        self.norm, self.global_output = nn.LayerNorm(width), nn.Linear(width, width)
        self.global_classifier = nn.Linear(width, num_classes)
        self.local_classifier = nn.Linear(width, num_classes) if local_epochs else None
        # Stored with the weights, since the best epoch may be a local one.
        self.register_buffer("is_global", torch.tensor(float(not local_epochs)))

    @property
    def readout(self) -> nn.Module:
        return self.global_classifier if self.local_classifier is None or self.is_global else self.local_classifier

    def enter_phase_of(self, epoch: int) -> None:
        self.is_global.fill_(epoch >= self.local_epochs)

    def keep_directions_apart(self) -> None:
        for layer in self.layers:
            layer.attention = BothDirections(layer.get_submodule("attention"))

    def forward(self, graph: Any, features: Features) -> Tensor:
        x = affine(self.input_layer, ops.dropout(features, self.input_dropout, self.training))
        outputs = [ops.dropout(x, self.dropout, self.training)]
        for layer, beta in zip(self.layers, self.local_betas(), strict=True):
            outputs.append(layer(graph, outputs[-1], beta))
        x = sum(outputs[2:], outputs[1])
        if (readout := self.readout) is self.local_classifier:
            return readout(x)
        x = self.norm(x)
        for layer, beta in zip(self.global_layers, self.global_betas(), strict=True):
            x = affine(self.global_output, layer(graph, x, beta))
            x = ops.norm_act_drop(x, None, RELU, self.global_dropout, self.training)
        return readout(x)


class Betas(nn.Module):
    """Of shape (layers, width)."""

    def __init__(self, layers: int, width: int, start: float | None) -> None:
        super().__init__()
        self.is_squashed, empty = start is None, torch.empty(layers, width)
        self.weight = nn.Parameter(nn.init.xavier_normal_(empty) if start is None else empty.fill_(start))

    def forward(self) -> Tensor:
        return self.weight.sigmoid() if self.is_squashed else self.weight


class LocalLayer(nn.Module):
    """From X to X', over the neighbours."""

    def __init__(self, head_width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.dropout, width = dropout, head_width * heads
        self.attention: Any = GATLayer(width, head_width, heads, attention_dropout=0.0, bias=False, average=False)
        self.attention.reset_as_pyg()
        self.own, self.gate, self.norm = nn.Linear(width, width), nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, graph: Any, x: Tensor, beta: Tensor) -> Tensor:
        y = ops.norm_act_drop(self.attention(graph, x) + affine(self.own, x), None, RELU, self.dropout, self.training)
        return torch.lerp(self.norm(affine(self.gate, x).relu() * y), y, beta)


class GlobalLayer(nn.Module):
    """From X to what W_O reads."""

    def __init__(self, head_width: int, heads: int) -> None:
        super().__init__()
        self.heads, width = heads, head_width * heads
        self.keys, self.values, self.gate = (nn.Linear(width, width) for _ in range(3))
        self.norm = nn.LayerNorm(width)

    def forward(self, graph: Any, x: Tensor, beta: Tensor) -> Tensor:
        keys, values = (affine(each, x).unflatten(1, (self.heads, -1)) for each in (self.keys, self.values))
        attended = within_each_graph(graph, kernel_attention, keys.sigmoid(), values).flatten(1)
        return self.norm(attended) * (affine(self.gate, x) + beta)


def kernel_attention(keys: Tensor, values: Tensor) -> Tensor:
    """Both of shape (N, heads, width). The keys are positive, and are also the queries."""
    sums = torch.einsum("nhk,hkv->nhv", keys, torch.einsum("nhk,nhv->hkv", keys, values))
    return sums / (keys * keys.sum(dim=0)).sum(dim=2, keepdim=True).clamp_min(1e-12)
