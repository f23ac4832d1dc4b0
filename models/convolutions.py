"""DGL's GCN, GraphSAGE and GAT layers on farhop's edge operations, for sparse features and sampled blocks too.

Each keeps DGL's parameters and initialisation, and the tests compare it with DGL's own forward pass.
"""

import copy
from functools import reduce
from typing import Any, Literal

import torch
from torch import Tensor, nn

from farhop.data import import_dgl
from farhop.models import ops
from farhop.models.graphs import arcs_of, mean_matrix, one_direction, receivers, sum_matrix, symmetric_matrix
from farhop.models.ops.sparse import Features

dgl = import_dgl()
from dgl.nn.pytorch import GATConv, GraphConv, SAGEConv  # noqa: E402  (DGL must first load through import_dgl)

Aggregator = Literal["mean", "gcn", "pool"]
# Without the kernel: an arc's score, its activation, its softmax and its dropout, with their gradients.
FLOATS_PER_ATTENTION = 8


def affine(linear: nn.Linear, x: Features) -> Tensor:
    return ops.linear(x, linear.weight, linear.bias)


def _own_affine(graph: Any, x: Features, *linears: nn.Linear) -> Tensor:
    """The sum of the maps of the receivers' own rows, as one product."""
    weight, bias = (reduce(torch.add, [getattr(each, name) for each in linears]) for name in ("weight", "bias"))
    if isinstance(x, Tensor):
        return ops.linear(receivers(graph, x), weight, bias)
    return receivers(graph, ops.linear(x, weight, bias))


def _summed_and_mapped(matrix: ops.ArcMatrix, x: Features, weight: Tensor, added: Tensor) -> Tensor:
    """matrix @ x @ weight + added. The sum over the arcs is taken on the narrower side of the weights."""
    if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
        return ops.linear(matrix @ x, weight.T, added)
    return (matrix @ ops.linear(x, weight.T)).add_(added)


def with_residual(layer: nn.Module, residual: nn.Linear, graph: Any, x: Features) -> Tensor:
    """The layer's output plus a map of the receivers' own rows. GraphSAGE has such a map, so it takes both at once."""
    if type(layer) is SAGELayer and layer.aggregator != "gcn":
        return layer(graph, x, residual)
    out = layer(graph, x)
    return _own_affine(graph, x, residual).to(out.dtype).add_(out)


class GCNLayer(GraphConv):
    """DGL's GraphConv."""

    def __init__(self, in_width: int, out_width: int) -> None:
        # Without self-loops, a node with no edges gets the bias alone.
        super().__init__(in_width, out_width, weight=False, bias=False, allow_zero_in_degree=True)
        # DGL would allocate these even on the meta device, where sizes are checked.
        self.weight, self.bias = nn.Parameter(torch.empty(in_width, out_width)), nn.Parameter(torch.empty(out_width))
        self.reset_parameters()

    def forward(self, graph: Any, x: Features) -> Tensor:
        return _summed_and_mapped(symmetric_matrix(graph, self.weight.device), x, self.weight, self.bias)


class SAGELayer(SAGEConv):
    """DGL's SAGEConv. `pool` takes dense features only."""

    def __init__(self, in_width: int, out_width: int, aggregator: Aggregator) -> None:
        super().__init__(in_width, out_width, aggregator)
        self.aggregator, self.is_mean = aggregator, aggregator != "pool"

    def forward(self, graph: Any, x: Features, *residual: nn.Linear) -> Tensor:
        weight = self.fc_neigh.weight.T
        if self.aggregator == "gcn":
            return self._with_itself(graph, x, weight) + self.bias
        own = _own_affine(graph, x, self.fc_self, *residual)
        if self.aggregator == "pool":
            pooled = ops.maximum(arcs_of(graph, weight.device), affine(self.fc_pool, x).relu())
            return ops.linear(pooled, weight.T, own)
        return _summed_and_mapped(mean_matrix(graph, weight.device), x, weight, own)

    def _with_itself(self, graph: Any, x: Features, weight: Tensor) -> Tensor:
        arcs = arcs_of(graph, weight.device)

        def mean(rows: Tensor) -> Tensor:
            counts = arcs.by_receiver.offsets.diff().unsqueeze(1)
            if arcs.weights is None:
                sums = sum_matrix(graph, weight.device) @ rows
            else:  # The node weighs as much as its mean neighbour.
                sums = counts * (mean_matrix(graph, weight.device) @ rows)
            return (sums + receivers(graph, rows)) / (counts + 1)

        if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
            return ops.linear(mean(x), weight.T)
        return mean(ops.linear(x, weight.T))


class GATLayer(GATConv):
    """Graph attention. The heads, each of `head_width`, are concatenated or averaged."""

    def __init__(
        self, in_width: int, head_width: int, heads: int, attention_dropout: float, bias: bool, average: bool
    ) -> None:
        super().__init__(in_width, head_width, heads, allow_zero_in_degree=True, bias=bias)
        self.attention_dropout, self.average = attention_dropout, average

    def forward(self, graph: Any, x: Features) -> Tensor:
        z = ops.full_precision(affine(self.fc, x))
        keys, queries = self._keys_and_queries(z)
        values, arcs = z.unflatten(1, self.attn_l.shape[1:]), arcs_of(graph, z.device)  # (N, heads, head_width)
        queries, dropout = receivers(graph, queries), (self.attention_dropout, self.training)
        out = ops.attend(arcs, ops.Score("additive", 0.2), keys, queries, values, *dropout)
        out = out if self.bias is None else out + self.bias.view_as(self.attn_l)
        return out.mean(dim=1) if self.average else out.flatten(1)

    def reset_as_pyg(self) -> None:
        """Glorot's bounds without DGL's gain of √2, which at first lets the neighbours drown a deep residual path."""
        nn.init.xavier_uniform_(self.fc.weight)
        for vector in (self.attn_l, self.attn_r):
            nn.init.xavier_uniform_(vector[0])

    def _keys_and_queries(self, z: Tensor) -> tuple[Tensor, ...]:
        """Each of shape (N, heads, 1). One product with a block-diagonal matrix reads z only once."""
        vectors = torch.cat([self.attn_l, self.attn_r])  # (2, heads, head_width)
        blocks = vectors.unsqueeze(1) * torch.eye(vectors.shape[1], device=z.device).unsqueeze(2)
        with torch.autocast(z.device.type, enabled=False):
            return (z @ blocks.flatten(2).flatten(0, 1).T).unsqueeze(2).chunk(2, dim=1)


class BothDirections(nn.ModuleList):
    r"""From `"Edge Directionality Improves Learning on Heterophilic Graphs" <https://arxiv.org/abs/2305.10498>`_.

    .. math::
        h' = (\mathrm{conv}_\mathrm{in}(A, h) + \mathrm{conv}_\mathrm{out}(A^T, h)) / 2

    The two layers start as copies of one.
    """

    def __init__(self, layer: nn.Module) -> None:
        super().__init__([layer, copy.deepcopy(layer)])

    def forward(self, graph: Any, x: Features) -> Tensor:
        along, against = (layer(one_direction(graph, number), x) for number, layer in enumerate(self, start=1))
        return torch.lerp(along, against, 0.5)
