"""JK-Net."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from farhop.data import FarhopError
from farhop.models import ops
from farhop.models.convolutions import (
    FLOATS_PER_ATTENTION,
    Aggregator,
    BothDirections,
    GATLayer,
    GCNLayer,
    SAGELayer,
    affine,
)
from farhop.models.graphs import mask_rows
from farhop.models.hop_attention import weighted_sum
from farhop.models.inputs import LayeredInputs
from farhop.models.layered import LayeredModel
from farhop.models.ops.sparse import Features
from farhop.models.probes import AttentionProbe
from farhop.models.settings import DropRate, OneOrMore, Size


class JKNet(LayeredModel):
    r"""`"Representation Learning on Graphs with Jumping Knowledge Networks" <https://arxiv.org/abs/1806.03536>`_.

    .. math::
        h^0 &= W_0 \, \mathrm{Drop}(x) + b \\
        h^l &= \mathrm{ReLU}(\mathrm{conv}_l(\mathrm{Drop}(h^{l-1}))), \qquad l = 1, \dots, L \\
        \mathrm{logits} &= W \, \mathrm{Drop}(\mathrm{jump}(h^0, \dots, h^L)) + c

    Args:
        layers, hidden: :math:`L`, and the width of every :math:`h^l`.
        jump: Their concatenation, their element-wise maximum, or their sum weighted by :class:`LayerAttention`.
        conv: The convolution.
        aggregator: For `conv=sage`.
        heads, attention_dropout: For `conv=gat`. The heads share the width.
    """

    jumps = True
    supports_reach = True

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        layers: OneOrMore,
        hidden: Size,
        jump: Literal["concat", "max", "lstm"],
        conv: Literal["gcn", "sage", "gat"],
        aggregator: Aggregator,
        heads: OneOrMore,
        dropout: DropRate,
        input_dropout: DropRate,
        attention_dropout: DropRate,
    ) -> None:
        super().__init__()
        if conv == "gat" and hidden % heads:
            raise FarhopError(f"model.heads={heads} must divide model.hidden={hidden}, which the heads share.")

        def new_layer() -> nn.Module:
            if conv == "gat":
                return GATLayer(hidden, hidden // heads, heads, attention_dropout, bias=True, average=False)
            return GCNLayer(hidden, hidden) if conv == "gcn" else SAGELayer(hidden, hidden, aggregator)

        self.inputs = LayeredInputs(
            self_loops=(conv, aggregator) != ("sage", "gcn"),
            sparse_features=True,
            depth=layers,
            width=hidden,
            arc_floats=FLOATS_PER_ATTENTION * heads if conv == "gat" else 0,
            node_floats=hidden if conv == "gat" else 0,
            kept_layers=layers - 1,
        )
        self.jump, self.dropout, self.input_dropout = jump, dropout, input_dropout
        self.input_layer = nn.Linear(num_features, hidden)
        self.layers = nn.ModuleList(new_layer() for _ in range(layers))
        self.attention = LayerAttention(hidden, layers) if jump == "lstm" else None
        self.output_layer = nn.Linear(hidden * (layers + 1 if jump == "concat" else 1), num_classes)

    def keep_directions_apart(self) -> None:
        self.layers = nn.ModuleList(map(BothDirections, self.layers))

    def embed(self, features: Features) -> Tensor:
        return affine(self.input_layer, ops.dropout(features, self.input_dropout, self.training))

    def convolve(self, index: int, graph: Any, h: Tensor, initial: None) -> Tensor:
        return self.layers[index](graph, ops.dropout(h, self.dropout, self.training, mask_rows(graph))).relu()

    def combine(self, layers: list[Tensor]) -> Tensor:
        if self.jump == "concat":
            return torch.cat(layers, dim=1)
        stacked = torch.stack(layers, dim=1)  # (N, L + 1, hidden)
        return stacked.amax(dim=1) if self.attention is None else weighted_sum(self.attention(stacked), stacked)

    def classify(self, representation: Tensor) -> Tensor:
        return super().classify(ops.dropout(representation, self.dropout, self.training))


class LayerAttention(nn.Module):
    r""":math:`\mathrm{softmax}_l(w \cdot (f^l \| b^l) + c)`, from a bidirectional LSTM that reads a node's layers.

    Shapes:
        input (N, L + 1, width), output (N, L + 1)
    """

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        state = max(1, layers * width // 2)
        self.lstm = nn.LSTM(width, state, bidirectional=True, batch_first=True)
        self.scorer = nn.Linear(2 * state, 1)
        self.probe = AttentionProbe("layer")

    def forward(self, layers: Tensor) -> Tensor:
        # On the CPU, autocast hands an LSTM to oneDNN, which fails on processors without bfloat16.
        with torch.autocast("cpu", enabled=False):
            states = self.lstm(layers.to(self.scorer.weight.dtype))[0]
        return self.probe(self.scorer(states).squeeze(2).softmax(dim=1))
