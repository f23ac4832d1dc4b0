"""DGL's GCN, GraphSAGE and GAT layers, extended to sparse features and to sampled blocks.

Each keeps DGL's parameters and initialisation, and the tests compare it with DGL's own forward pass.
"""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.data import import_dgl
from farhop.models import ops
from farhop.models.inputs import DEGREE

dgl = import_dgl()
from dgl.nn.pytorch import GATConv, GraphConv, SAGEConv  # noqa: E402  (DGL must first load through import_dgl)

Features = Tensor | ops.SparseRows | ops.StackedRows
Aggregator = Literal["mean", "gcn", "pool"]
# An arc's score, its activation, its softmax and its dropout, with their gradients.
FLOATS_PER_ATTENTION = 8


def receivers(graph: Any, x: Any) -> Any:
    """The rows of the nodes that receive. A block lists them first."""
    return x[: graph.num_dst_nodes()] if graph.is_block else x


def affine(linear: nn.Linear, x: Features) -> Tensor:
    if isinstance(x, Tensor):
        return linear(x)
    return x @ linear.weight.T if linear.bias is None else x @ linear.weight.T + linear.bias


def drop(x: Features, rate: float, training: bool) -> Any:
    return ops.dropout(x, rate, training) if isinstance(x, Tensor) else x.dropout(rate, training)


def full_precision(x: Tensor) -> Tensor:
    """Autocast's half precision is too coarse for sums over many arcs."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def over_arcs(operation: str, graph: Any, *tensors: Tensor) -> Tensor:
    """One of `dgl.ops`, in float32 at least. Under CUDA's autocast, DGL would cast its arguments down again."""
    with torch.autocast("cuda", enabled=False):
        return getattr(dgl.ops, operation)(graph, *map(full_precision, tensors))


def symmetric_scales(graph: Any) -> tuple[Tensor, Tensor]:
    """Columns to multiply by before and after summing over the arcs, which together apply D^-1/2 A D^-1/2.

    A block holds a sample of each node's arcs. Scaling by the whole graph's degrees keeps the sum unbiased, where
    DGL's layer would take the block's own. Pre-training sets the degrees too, so that added copies change none.
    """
    if "before_sum" not in graph.srcdata:
        received = graph.in_degrees().clamp_min(1).unsqueeze(1)
        if DEGREE in graph.srcdata:
            degrees = graph.srcdata[DEGREE].clamp_min(1).unsqueeze(1)
            before, after = degrees**-0.5, receivers(graph, degrees) ** 0.5 / received
        else:
            before, after = graph.out_degrees().clamp_min(1).unsqueeze(1) ** -0.5, received**-0.5
        graph.srcdata["before_sum"], graph.dstdata["after_sum"] = before, after
    return graph.srcdata["before_sum"], graph.dstdata["after_sum"]


def attend(graph: Any, values: Tensor, scores: Tensor, rate: float, training: bool) -> Tensor:
    """Each node's mean of `values` (N, heads, width), weighted by the softmax of its arcs' `scores` (E, heads)."""
    weights = ops.dropout(over_arcs("edge_softmax", graph, scores), rate, training)
    return over_arcs("u_mul_e_sum", graph, values, weights.unsqueeze(2))


class GCNLayer(GraphConv):
    """DGL's GraphConv, for sparse features and sampled blocks too."""

    def __init__(self, in_width: int, out_width: int) -> None:
        # Without self-loops, a node with no edges gets the bias alone.
        super().__init__(in_width, out_width, allow_zero_in_degree=True)

    def forward(self, graph: Any, x: Features) -> Tensor:
        before, after = symmetric_scales(graph)
        if not isinstance(x, Tensor):
            return torch.addcmul(self.bias, over_arcs("copy_u_sum", graph, (x @ self.weight) * before), after)
        # Summing is linear, so it is done on the narrower side of the weights.
        if self.weight.shape[0] > self.weight.shape[1]:
            return over_arcs("copy_u_sum", graph, (x * before) @ self.weight) * after + self.bias
        return (over_arcs("copy_u_sum", graph, x * before) @ self.weight) * after + self.bias


class SAGELayer(SAGEConv):
    """DGL's SAGEConv, for sparse features too."""

    def __init__(self, in_width: int, out_width: int, aggregator: Aggregator) -> None:
        super().__init__(in_width, out_width, aggregator)
        self.aggregator = aggregator

    def forward(self, graph: Any, x: Features) -> Tensor:
        if isinstance(x, Tensor):
            return super().forward(graph, x)
        sent, degrees = affine(self.fc_neigh, x), graph.in_degrees().unsqueeze(1)
        received = over_arcs("copy_u_sum", graph, sent)
        if self.aggregator == "gcn":
            return (received + sent) / (degrees + 1) + self.bias
        return x @ self.fc_self.weight.T + received / degrees + self.fc_self.bias


class GATLayer(GATConv):
    """Graph attention. The heads, each of `head_width`, are concatenated or averaged."""

    def __init__(
        self, in_width: int, head_width: int, heads: int, attention_dropout: float, bias: bool, average: bool
    ) -> None:
        super().__init__(in_width, head_width, heads, allow_zero_in_degree=True, bias=bias)
        self.attention_dropout, self.average = attention_dropout, average

    def forward(self, graph: Any, x: Features) -> Tensor:
        z = affine(self.fc, x).unflatten(1, self.attn_l.shape[1:])  # (N, heads, head_width)
        scores = over_arcs(
            "u_add_v", graph, (z * self.attn_l).sum(dim=2), (receivers(graph, z) * self.attn_r).sum(dim=2)
        )
        out = attend(graph, z, F.leaky_relu(scores, 0.2), self.attention_dropout, self.training)
        out = out if self.bias is None else out + self.bias.view_as(self.attn_l)
        return out.mean(dim=1) if self.average else out.flatten(1)
