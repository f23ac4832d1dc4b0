"""Knowledge-graph embeddings of a typed graph's nodes, learnt from its edges alone.

ComplEx (Trouillon et al. 2016) scores an edge by Re sum(h r conj(t)), and TransE (Bordes et al. 2013) by
margin - |h + r - t|. The loss is logistic, and weighs the false edges by the softmax of their scores (Sun et al. 2019).
"""

from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import EmbeddingSettings
from farhop.data.graph import Graph
from farhop.data.progress import progress
from farhop.data.tensors import as_tensor

Scoring = Literal["complex", "transe"]


def edge_scores(
    scoring: Scoring, known: Tensor, relations: Tensor, ends: Tensor, others: Tensor, tails: bool, margin: float
) -> tuple[Tensor, Tensor]:
    """The scores of B true edges, and those with each of n `others` in place of their `ends`: (B,) and (B, n).

    The `ends` are the edges' `tails`, or else their heads.
    """
    if scoring == "transe":
        query = known + relations if tails else known - relations
        return margin - (query - ends).norm(dim=1), margin - torch.cdist(query, others)
    (a, b), (c, d) = known.chunk(2, dim=1), relations.chunk(2, dim=1)
    d = d if tails else -d
    query = torch.cat([a * c - b * d, a * d + b * c], dim=1)
    return (query * ends).sum(dim=1), query @ others.T


def learn_embeddings(graph: Graph, scoring: Scoring, settings: EmbeddingSettings) -> tuple[Tensor, Tensor]:
    """One row for each node, and one for each relation."""
    assert graph.schema
    if not graph.num_edges:
        raise FarhopError("Embeddings are learnt from edges, and this graph has none.")
    random, generator = np.random.default_rng(settings.seed), torch.Generator().manual_seed(settings.seed)
    bound, relation_ends = (settings.margin + 2) / settings.width, np.cumsum(list(graph.schema.relations.values()))
    nodes, relations = (
        _AdagradRows(torch.empty(rows, settings.width).uniform_(-bound, bound, generator=generator), settings.lr)
        for rows in (graph.num_nodes, len(relation_ends))
    )
    with progress(f"Learning {scoring} embeddings", settings.steps) as bar, torch.enable_grad():
        for step in range(settings.steps):
            chosen, tails = random.integers(graph.num_edges, size=settings.batch_size), step % 2 == 0
            sources, targets = graph.edges[chosen].T
            known, ends = (sources, targets) if tails else (targets, sources)
            false = random.integers(graph.num_nodes, size=settings.negatives)
            rows = nodes.take(np.concatenate([known, ends, false]))
            kinds = relations.take(np.searchsorted(relation_ends, chosen, side="right"))
            known_rows, end_rows, false_rows = rows.split([len(known), len(ends), len(false)])
            true, wrong = edge_scores(scoring, known_rows, kinds, end_rows, false_rows, tails, settings.margin)
            loss = F.softplus(-true).mean() + (wrong.detach().softmax(dim=1) * F.softplus(wrong)).sum(dim=1).mean()
            (loss / 2 + settings.penalty * sum(each.abs().pow(3).sum() for each in (rows, kinds))).backward()
            nodes.step()
            relations.step()
            bar.advance()
    return nodes.table, relations.table


class _AdagradRows:
    """Adagrad with one sum for each row, which touches only the rows of a batch."""

    def __init__(self, table: Tensor, lr: float) -> None:
        self.table, self._lr, self._sums = table, lr, torch.zeros(len(table))

    def take(self, ids: np.ndarray) -> Tensor:
        self._ids = as_tensor(ids).long()
        self._rows = self.table[self._ids].requires_grad_()
        return self._rows

    def step(self) -> None:
        gradient = self._rows.grad
        assert gradient is not None
        self._sums.index_add_(0, self._ids, gradient.square().mean(dim=1))
        self.table.index_add_(0, self._ids, gradient * (-self._lr / (self._sums[self._ids].sqrt() + 1e-10))[:, None])
