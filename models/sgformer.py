"""SGFormer: one linear attention over all nodes, beside a GCN."""

from itertools import pairwise
from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import BothDirections, GCNLayer, affine
from farhop.models.graphs import within_each_graph
from farhop.models.inputs import GraphInputs
from farhop.models.ops.fused import RELU
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Share, Size


class SGFormer(nn.Module):
    r"""`"Simplifying and Empowering Transformers for Large-Graph Representations" <https://arxiv.org/abs/2306.10759>`_.

    With :math:`Z_0 = \mathrm{ReLU}(X W + b)`, and its maps :math:`Q` and :math:`K` scaled to a Frobenius norm of 1:

    .. math::
        Z &= \beta \, \frac{V + Q K^T V / N}{1 + Q K^T \mathbf{1} / N} + (1 - \beta) Z_0 \\
        \mathrm{logits} &= (\alpha \, \mathrm{GCN}(X) + (1 - \alpha) Z) \, W' + b'

    Args:
        layers, dropout: Of the GCN.
        graph_weight, attention_weight: :math:`\alpha` and :math:`\beta`.
        value_map: :math:`V` is a linear map of :math:`Z_0`, and not :math:`Z_0` itself.
        layer_norm: On :math:`Z_0`, before its activation, and on :math:`Z`.
        attention_dropout: On :math:`Z_0` and :math:`Z`.
        attention_weight_decay: For the attention's branch, in place of train.weight_decay.

    Shapes:
        a graph of N nodes; features (N, F), dense or sparse; output (N, C)
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        graph_weight: Share,
        attention_weight: Share,
        value_map: bool,
        layer_norm: bool,
        dropout: DropRate,
        input_dropout: DropRate,
        attention_dropout: DropRate,
        attention_weight_decay: NonNegativeFloat | None,
    ) -> None:
        super().__init__()
        self.inputs = GraphInputs(sparse_features=True)
        self.graph_weight, self.attention_weight_decay = graph_weight, attention_weight_decay
        self.dropout, self.input_dropout = dropout, input_dropout
        self.attention = AttentionBranch(
            num_features, hidden, attention_weight, value_map, layer_norm, attention_dropout
        )
        self.layers = nn.ModuleList(GCNLayer(*pair) for pair in pairwise([num_features, *[hidden] * layers]))
        self.readout = nn.Linear(hidden, num_classes)

    def parameter_groups(self) -> list[dict[str, Any]]:
        own_decay = {} if self.attention_weight_decay is None else {"weight_decay": self.attention_weight_decay}
        others = [*self.layers.parameters(), *self.readout.parameters()]
        return [{"params": others}, {"params": list(self.attention.parameters()), **own_decay}]

    def keep_directions_apart(self) -> None:
        self.layers = nn.ModuleList(map(BothDirections, self.layers))

    def forward(self, graph: Any, features: Features) -> Tensor:
        h = x = ops.dropout(features, self.input_dropout, self.training)
        for index, layer in enumerate(self.layers):
            h = layer(graph, ops.norm_act_drop(h, None, RELU, self.dropout, self.training) if index else h)
        return self.readout(torch.lerp(self.attention(graph, x), ops.full_precision(h), self.graph_weight))


class AttentionBranch(nn.Module):
    """From the features to Z."""

    def __init__(
        self, in_width: int, width: int, weight: float, value_map: bool, layer_norm: bool, dropout: float
    ) -> None:
        super().__init__()
        self.weight, self.dropout = weight, dropout
        self.input_layer = nn.Linear(in_width, width)
        self.queries, self.keys = nn.Linear(width, width), nn.Linear(width, width)
        self.values = nn.Linear(width, width) if value_map else nn.Identity()
        self.norms = nn.ModuleList(nn.LayerNorm(width) if layer_norm else nn.Identity() for _ in range(2))

    def forward(self, graph: Any, x: Features) -> Tensor:
        z = self.norms[0](ops.full_precision(affine(self.input_layer, x)))
        z = ops.norm_act_drop(z, None, RELU, self.dropout, self.training)
        attended = within_each_graph(graph, simple_attention, self.queries(z), self.keys(z), self.values(z))
        return ops.dropout(self.norms[1](torch.lerp(z, attended, self.weight)), self.dropout, self.training)


def simple_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """All of shape (N, width). Nothing of size N x N is formed."""
    scale = 1 / (len(keys) * queries.norm() * keys.norm()).clamp_min(1e-12)
    return (values + queries @ (scale * (keys.T @ values))) / (1 + queries @ (scale * keys.sum(dim=0))).unsqueeze(1)
