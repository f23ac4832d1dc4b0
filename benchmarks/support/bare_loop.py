"""A two-layer GCN with nothing around it: sparse features, and only the nodes that a pass needs."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data import Dataset


class Matrix:
    """Sparse rows, and their transpose for the gradient."""

    def __init__(self, rows: scipy.sparse.csr_array) -> None:
        places = scipy.sparse.csr_array((np.arange(rows.nnz), rows.indices, rows.indptr), rows.shape).tocsc()
        self.values, self.order = torch.tensor(rows.data, dtype=torch.float32), torch.tensor(places.data)
        self.by_row, self.by_column = ((torch.tensor(m.indices), torch.tensor(m.indptr)) for m in (rows, places))

    def times(self, dense: Tensor, rate: float = 0) -> Tensor:
        values = self.values * (torch.rand(len(self.values)) >= rate) / (1 - rate) if rate else self.values
        return _Product.apply(dense, self, values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Matrix, values: Tensor) -> Tensor:
        ctx.matrix, ctx.values = matrix, values
        return _sums(*matrix.by_row, values, dense.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        values = ctx.values.index_select(0, ctx.matrix.order)
        return _sums(ctx.matrix.by_column[0], ctx.matrix.by_column[1], values, grad.contiguous()), None, None


def _sums(indices: Tensor, offsets: Tensor, values: Tensor, table: Tensor) -> Tensor:
    return F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=values, include_last_offset=True)


def train_bare(dataset: Dataset, hidden: int, epochs: int, seed: int) -> float:
    """It validates after every epoch, and returns the test accuracy of the best weights."""
    torch.manual_seed(seed)
    x, count = scipy.sparse.csr_array(getattr(dataset.features, "matrix", dataset.features)), dataset.graph.num_nodes
    x = scipy.sparse.diags_array(1 / x.sum(axis=1)) @ x
    arcs = scipy.sparse.csr_array((np.ones(dataset.graph.num_edges), dataset.graph.edges.T), (count, count))
    arcs = (arcs + arcs.T + scipy.sparse.eye_array(count)).sign()
    hop = (scale := scipy.sparse.diags_array(arcs.sum(axis=1) ** -0.5)) @ arcs @ scale

    def passes_to(nodes: np.ndarray) -> tuple[Matrix, Matrix, Matrix, Tensor]:
        near = np.unique(hop[nodes].indices)
        far = np.unique(hop[near].indices)
        classes = torch.tensor(dataset.labels[nodes], dtype=torch.int64)
        return Matrix(x[far]), Matrix(hop[near][:, far]), Matrix(hop[nodes][:, near]), classes

    def logits(weights: list[Tensor], rate: float, features: Matrix, first: Matrix, second: Matrix) -> Tensor:
        h = (first.times(features.times(weights[0], rate)) + weights[1]).relu()
        return second.times(F.dropout(h, rate) @ weights[2]) + weights[3]

    def accuracy(weights: list[Tensor], passes: tuple[Matrix, Matrix, Matrix, Tensor]) -> float:
        with torch.no_grad():
            return (logits(weights, 0, *passes[:3]).argmax(dim=1) == passes[3]).float().mean().item()

    train, valid, test = map(passes_to, (dataset.train, dataset.valid, dataset.test))
    shapes = [(x.shape[1], hidden), (hidden,), (hidden, dataset.num_classes), (dataset.num_classes,)]
    weights = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    for matrix in weights[::2]:
        torch.nn.init.xavier_uniform_(matrix)
    optimizer, best_score, best = torch.optim.Adam(weights, lr=0.01, weight_decay=5e-4, fused=True), 0.0, weights
    for _ in range(epochs):
        optimizer.zero_grad()
        F.cross_entropy(logits(weights, 0.5, *train[:3]), train[3]).backward()
        optimizer.step()
        if (score := accuracy(weights, valid)) > best_score:
            best_score, best = score, [each.detach().clone() for each in weights]
    return accuracy(best, test)
