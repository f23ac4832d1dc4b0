"""The Heterogeneous Graph Transformer."""

import math
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.data import FarhopError, Schema
from farhop.models import ops
from farhop.models.convolutions import FLOATS_PER_ATTENTION, affine
from farhop.models.graphs import arc_weights, derived, node_data, receivers
from farhop.models.inputs import NODE_TYPE, RELATION, TIME, LayeredInputs
from farhop.models.layered import LayeredModel
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Size

# Differences in time are rounded, and clipped to this many units either way.
TIME_REACH = 120


class HGT(LayeredModel):
    r"""`"Heterogeneous Graph Transformer" <https://arxiv.org/abs/2003.01332>`_. From
    :math:`h = \mathrm{Drop}(\tanh(W_\tau x + b_\tau))`, for an arc :math:`s \to t` of relation :math:`\phi`:

    .. math::
        \tilde{h}_s &= h_s + [\mathrm{relative\_time}] \, \mathrm{Linear}(T[\mathrm{time}_t - \mathrm{time}_s]) \\
        e_{st} &= \mu_\phi \, (K_{\tau(s)} \tilde{h}_s) W^{att}_\phi \cdot Q_{\tau(t)} h_t / \sqrt{d} \\
        a_t &= \|_\mathrm{heads} \sum_s \mathrm{softmax}_s(e_{st}) \, (V_{\tau(s)} \tilde{h}_s) W^{msg}_\phi \\
        h'_t &= \mathrm{Drop}(\mathrm{Norm}(g_{\tau(t)} A_{\tau(t)} \mathrm{GELU}(a_t) + (1 - g_{\tau(t)}) h_t))

    The softmax runs across relations. Each relation's reverse is another, and self-loops are one more.

    Args:
        hidden, heads: The width of every layer, which the heads share.
        norm, last_norm: Layer normalisation in the earlier layers, and in the last.
        per_relation: As in HGB's program: each relation has a softmax of its own, and :math:`a_t` is their mean. There
            are no self-loops, no GELU and no dropout before the first layer. The relations' matrices start smaller, and
            each :math:`W_\tau` as if it had its type's own columns, or one for each node of a type without features.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        graph_schema: Schema | None = None,
        *,
        hidden: Size,
        heads: OneOrMore,
        layers: OneOrMore,
        relative_time: bool,
        norm: bool,
        last_norm: bool,
        dropout: DropRate,
        input_dropout: DropRate,
        per_relation: bool = False,
    ) -> None:
        super().__init__()
        if hidden % heads:
            raise FarhopError(f"model.heads={heads} must divide model.hidden={hidden}, which the heads share.")
        types, kinds = (len(graph_schema.nodes), graph_schema.arc_kinds) if graph_schema else (1, 2)
        self.inputs = LayeredInputs(
            self_loops=not per_relation,
            sparse_features=True,
            typed=True,
            timed=relative_time,
            depth=layers,
            width=hidden,
            arc_floats=FLOATS_PER_ATTENTION * heads + (4 * hidden if relative_time else 0),
            node_floats=4 * hidden * min(kinds, 3),
        )
        self.dropout, self.input_dropout = dropout, input_dropout
        self.first_dropout = 0.0 if per_relation else dropout
        self.input_layer = TypedLinear(types, num_features, hidden)
        if per_relation and graph_schema:
            for (name, count), linear in zip(graph_schema.nodes.items(), self.input_layer, strict=True):
                bound = graph_schema.widths.get(name, count) ** -0.5
                for parameter in linear.parameters():
                    nn.init.uniform_(parameter, -bound, bound)
        self.layers = nn.ModuleList(
            HGTLayer(
                hidden, heads, types, kinds, relative_time, last_norm if index == layers - 1 else norm, per_relation
            )
            for index in range(layers)
        )
        self.output_layer = nn.Linear(hidden, num_classes)

    def embed(self, features: Features) -> Features:
        return ops.dropout(features, self.input_dropout, self.training)

    def convolve(self, index: int, graph: Any, h: Any, initial: None) -> Tensor:
        if index == 0:
            types = node_data(graph, NODE_TYPE, next(self.parameters()).device)
            h = ops.dropout(self.input_layer(h, types).tanh(), self.first_dropout, self.training)
        return ops.dropout(self.layers[index](graph, h), self.dropout, self.training)


class TypedLinear(nn.ModuleList):
    """An affine map for each node type."""

    # For the memory estimate: a row goes through only one of the maps.
    alternatives = True

    def __init__(self, types: int, in_width: int, out_width: int) -> None:
        super().__init__(nn.Linear(in_width, out_width) for _ in range(types))

    def forward(self, x: Features, types: Tensor) -> Tensor:
        linears: Any = list(self)
        if len(linears) == 1:
            return affine(linears[0], x)
        if not isinstance(x, Tensor):
            # Sparse rows cannot be picked cheaply, so every type's map is applied to them all.
            weight, bias = (torch.cat([getattr(each, name) for each in linears]) for name in ("weight", "bias"))
            chosen = torch.arange(len(types), device=types.device) * len(linears) + types
            return (x @ weight.T + bias).view(len(types) * len(linears), -1).index_select(0, chosen)
        counts = torch.bincount(types, minlength=len(linears)).tolist()
        order = None if (types[1:] >= types[:-1]).all() else types.argsort(stable=True)
        pieces = (x if order is None else x.index_select(0, order)).split(counts)
        out = torch.cat([linear(piece) for linear, piece in zip(linears, pieces, strict=True)])
        return out if order is None else out.index_select(0, order.argsort())


@dataclass(frozen=True)
class Messages:
    """A layer's keys and values, indexed by arc.

    A node sends the same key and value along all its arcs of one relation and time gap, so each is computed once.

    Args:
        arcs: From the distinct messages, which are sorted by relation, to the receivers.
        senders, gaps: Each message's sender, and its row of the time table.
        counts: The messages of each relation.
        owners: If `arcs` lead to pairs of a receiver and a relation, each pair's receiver.
    """

    arcs: ops.Arcs
    senders: Tensor
    gaps: Tensor
    counts: list[int]
    owners: Tensor | None

    @staticmethod
    @derived
    def of(graph: Any, kinds: int, timed: bool, per_relation: bool, device: torch.device) -> "Messages":
        senders, targets = (ids.long() for ids in graph.edges())
        nodes, rows = graph.num_src_nodes(), 2 * TIME_REACH
        codes = (graph.edata[RELATION].long() * nodes + senders) * rows + TIME_REACH
        if timed:
            gaps = graph.srcdata[TIME][targets] - graph.srcdata[TIME][senders]
            codes += gaps.nan_to_num().round().clamp(-TIME_REACH, TIME_REACH - 1).long()
        codes, numbers = codes.unique(return_inverse=True)
        owners, count = None, graph.num_dst_nodes()
        if per_relation:
            pairs, targets = (targets * kinds + graph.edata[RELATION]).unique(return_inverse=True)
            owners, count = pairs.to(device) // kinds, len(pairs)
        ends, shape = (numbers.cpu().numpy(), targets.cpu().numpy()), (len(codes), count)
        arcs = ops.Arcs(ends, shape, device, arc_weights(graph, device))
        counts, codes = torch.bincount(codes // rows // nodes, minlength=kinds).tolist(), codes.to(device)
        return Messages(arcs, codes // rows % nodes, codes % rows, counts, owners)


class HGTLayer(nn.Module):
    """One layer of typed attention.

    Shapes:
        input (sources, width), output (receivers, width)
    """

    def __init__(
        self, width: int, heads: int, types: int, kinds: int, relative_time: bool, norm: bool, per_relation: bool
    ) -> None:
        super().__init__()
        self.head_shape, self.per_relation = (heads, width // heads), per_relation
        self.query, self.output = TypedLinear(types, width, width), TypedLinear(types, width, width)
        self.key_and_value = TypedLinear(types, width, 2 * width)
        # W^att and W^msg. Each square matrix is Glorot-uniform, or for HGB their whole stack.
        bound = math.sqrt(6 / (heads + kinds)) * heads / width if per_relation else math.sqrt(3 * heads / width)
        self.matrices = nn.Parameter(torch.empty(kinds, 2, *self.head_shape, width // heads).uniform_(-bound, bound))
        self.prior, self.skip = nn.Parameter(torch.ones(kinds, heads)), nn.Parameter(torch.ones(types))
        self.norm_weights = nn.Parameter(torch.ones(types, width)) if norm else None
        self.norm_biases = nn.Parameter(torch.zeros(types, width)) if norm else None
        self.time_table = nn.Parameter(_sinusoids(2 * TIME_REACH, width)) if relative_time else None
        self.time_layer = nn.Linear(width, width) if relative_time else None

    def forward(self, graph: Any, h: Tensor) -> Tensor:
        messages = Messages.of(graph, len(self.matrices), self.time_layer is not None, self.per_relation, h.device)
        all_types: Any = node_data(graph, NODE_TYPE, h.device)
        types, own = receivers(graph, all_types), receivers(graph, h)
        keys, values = self._keys_and_values(messages, h, all_types)
        queries = self.query(own, types).unflatten(1, self.head_shape)
        queries = queries if (owners := messages.owners) is None else queries.index_select(0, owners)
        received = ops.attend(messages.arcs, ops.Score("dot"), keys, queries, values).flatten(1)
        if owners is None:
            received = F.gelu(received)
        else:
            relations = torch.bincount(owners, minlength=len(own)).clamp_min(1).unsqueeze(1)
            received = received.new_zeros(own.shape).index_add(0, owners, received) / relations
        gate = self.skip.sigmoid().index_select(0, types).unsqueeze(1)
        out = torch.lerp(ops.full_precision(own), ops.full_precision(self.output(received, types)), gate)
        if self.norm_weights is None or self.norm_biases is None:
            return out
        scales, shifts = self.norm_weights.index_select(0, types), self.norm_biases.index_select(0, types)
        return torch.addcmul(shifts, F.layer_norm(out, out.shape[1:]), scales)

    def _keys_and_values(self, messages: Messages, h: Tensor, types: Tensor) -> tuple[Tensor, Tensor]:
        """Each of shape (messages, heads, d). The keys include the prior and the division by the root of d."""
        if self.time_layer is None:
            both = self.key_and_value(h, types).index_select(0, messages.senders)
        else:
            shifts = self.time_layer(self.time_table).index_select(0, messages.gaps)
            both = self.key_and_value(h.index_select(0, messages.senders) + shifts, types[messages.senders])
        scales = (self.prior / math.sqrt(self.head_shape[1]))[..., None, None]
        matrices = self.matrices[:, 0] * scales, self.matrices[:, 1]
        keys, values = (
            torch.cat(
                [torch.einsum("nhd,hde->nhe", *pair) for pair in zip(half.split(messages.counts), each, strict=True)]
            )
            for half, each in zip(both.unflatten(1, (2, *self.head_shape)).unbind(1), matrices, strict=True)
        )
        return keys, values


def _sinusoids(rows: int, width: int) -> Tensor:
    columns = torch.arange(width)
    angles = torch.arange(rows).unsqueeze(1) * 10_000 ** (-(columns - columns % 2) / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos()) / math.sqrt(width)
