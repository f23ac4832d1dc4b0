"""DGL's GCN, GraphSAGE and GAT layers on farhop's edge operations, for sparse features and sampled blocks too.

Each keeps DGL's parameters and initialisation, and the tests compare it with DGL's own forward pass.
"""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from farhop.data import import_dgl
from farhop.models import ops
from farhop.models.graphs import arcs_of, mean_matrix, receivers, symmetric_matrix

dgl = import_dgl()
from dgl.nn.pytorch import GATConv, GraphConv, SAGEConv  # noqa: E402  (DGL must first load through import_dgl)

Features = Tensor | ops.SparseRows | ops.StackedRows
Aggregator = Literal["mean", "gcn", "pool"]
# Without the kernel: an arc's score, its activation, its softmax and its dropout, with their gradients.
FLOATS_PER_ATTENTION = 8


def affine(linear: nn.Linear, x: Features) -> Tensor:
    if isinstance(x, Tensor):
        return linear(x)
    return x @ linear.weight.T if linear.bias is None else x @ linear.weight.T + linear.bias


def drop(x: Features, rate: float, training: bool) -> Any:
    return ops.dropout(x, rate, training) if isinstance(x, Tensor) else x.dropout(rate, training)


def _summed_and_mapped(matrix: ops.ArcMatrix, x: Features, weight: Tensor, added: Tensor) -> Tensor:
    """matrix @ x @ weight + added. The sum over the arcs is taken on the narrower side of the weights."""
    if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1]:
        return torch.addmm(added, matrix @ x, weight)
    return (matrix @ (x @ weight)).add_(added)


class GCNLayer(GraphConv):
    """DGL's GraphConv."""

    def __init__(self, in_width: int, out_width: int) -> None:
        # Without self-loops, a node with no edges gets the bias alone.
        super().__init__(in_width, out_width, allow_zero_in_degree=True)

    def forward(self, graph: Any, x: Features) -> Tensor:
        return _summed_and_mapped(symmetric_matrix(graph, self.weight.device), x, self.weight, self.bias)


class SAGELayer(SAGEConv):
    """DGL's SAGEConv. `pool` takes dense features only."""

    def __init__(self, in_width: int, out_width: int, aggregator: Aggregator) -> None:
        super().__init__(in_width, out_width, aggregator)
        self.aggregator = aggregator

    def forward(self, graph: Any, x: Features) -> Tensor:
        weight = self.fc_neigh.weight.T
        if self.aggregator == "gcn":
            return self._with_itself(graph, x, weight) + self.bias
        own = affine(self.fc_self, receivers(graph, x))
        if self.aggregator == "pool":
            return torch.addmm(own, ops.maximum(arcs_of(graph, weight.device), self.fc_pool(x).relu()), weight)
        return _summed_and_mapped(mean_matrix(graph, weight.device), x, weight, own)

    def _with_itself(self, graph: Any, x: Features, weight: Tensor) -> Tensor:
        arcs = arcs_of(graph, weight.device)

        def mean(rows: Tensor) -> Tensor:
            return (ops.ArcMatrix.scaled(arcs) @ rows + receivers(graph, rows)) / (arcs.in_degrees.unsqueeze(1) + 1)

        return mean(x) @ weight if isinstance(x, Tensor) and weight.shape[0] <= weight.shape[1] else mean(x @ weight)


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

    def _keys_and_queries(self, z: Tensor) -> tuple[Tensor, ...]:
        """Each of shape (N, heads, 1). One product with a block-diagonal matrix reads z only once."""
        vectors = torch.cat([self.attn_l, self.attn_r])  # (2, heads, head_width)
        blocks = vectors.unsqueeze(1) * torch.eye(vectors.shape[1], device=z.device).unsqueeze(2)
        with torch.autocast(z.device.type, enabled=False):
            return (z @ blocks.flatten(2).flatten(0, 1).T).unsqueeze(2).chunk(2, dim=1)
