"""The objectives that GPT-GNN is compared with. Each scores through a linear map, since an encoder that ends in a
ReLU could give no negative product."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.models.settings import OneOrMore, Share
from farhop.runner.pretraining.batches import Batch
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.masking import mask_edges
from farhop.runner.pretraining.objective import Encode, Objective, rows_at


class AutoEncoder(Objective):
    r"""`"Variational Graph Auto-Encoders" <https://arxiv.org/abs/1611.07308>`_, in its plain form: the cross-entropy
    of :math:`\sigma(z_i \cdot z_j)` over the masked edges, and as many pairs of a target and a node of the same type.
    """

    def __init__(self, corpus: Corpus, width: int, *, mask_rate: Share, hide_edges: bool) -> None:
        super().__init__()
        self._corpus, self._mask_rate, self._hide_edges = corpus, mask_rate, hide_edges
        self.head = nn.Linear(width, width)

    def forward(self, encode: Encode, batch: Batch, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        observed, masked = mask_edges(batch, self._mask_rate, random)
        types, size = self._corpus.types_of(batch.nodes), len(batch.nodes)
        counts, wanted = np.bincount(types), types[masked.senders]
        others = types.argsort(kind="stable")[(counts.cumsum() - counts)[wanted] + random.integers(counts[wanted])]
        linked = np.isin(masked.receivers * size + others, batch.receivers * size + batch.senders)
        if not (apart := ~linked & (others != masked.receivers)).any():
            return {}
        z = self.head(encode(observed if self._hide_edges else batch, None))
        true = _products(z, masked.receivers, masked.senders)
        false = _products(z, masked.receivers[apart], others[apart])
        return {"loss": (F.softplus(-true).mean() + F.softplus(false).mean()) / 2}


class WalkContrast(Objective):
    r"""The unsupervised loss of `"Inductive Representation Learning on Large Graphs"
    <https://arxiv.org/abs/1706.02216>`_.

    .. math::
        -\log \sigma(z_i \cdot z_j) - \sum_n \log \sigma(-z_i \cdot z_n)

    Args:
        walks, length: :math:`j` is each node on so many walks from the target :math:`i`.
        negatives: How many :math:`n` each target draws, in proportion to degree to the power 0.75.
    """

    def __init__(self, width: int, *, walks: OneOrMore, length: OneOrMore, negatives: OneOrMore) -> None:
        super().__init__()
        self._walks, self._length, self._negatives = walks, length, negatives
        self.head = nn.Linear(width, width)

    def forward(self, encode: Encode, batch: Batch, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        degrees = np.bincount(batch.receivers, minlength=len(batch.nodes))
        if not len(targets := batch.targets[degrees[batch.targets] > 0]):
            return {}
        firsts, steps = degrees.cumsum() - degrees, [np.tile(targets, self._walks)]
        for _ in range(self._length):
            steps.append(batch.senders[firsts[steps[-1]] + random.integers(degrees[steps[-1]])])
        starts, visited = np.tile(steps[0], self._length), np.concatenate(steps[1:])
        weights = degrees**0.75
        drawn = random.choice(len(weights), len(targets) * self._negatives, p=weights / weights.sum())
        z = self.head(encode(batch, None))
        true = _products(z, starts[starts != visited], visited[starts != visited])
        false = _products(z, np.tile(targets, self._negatives), drawn)
        return {"loss": F.softplus(-true).mean() + self._negatives * F.softplus(false).mean()}


class Infomax(Objective):
    r"""`"Deep Graph Infomax" <https://arxiv.org/abs/1809.10341>`_: the cross-entropy of
    :math:`\sigma(h_i W \sigma(\mathrm{mean}_j h_j) + b)`, for true nodes and after shuffling each type's features.
    """

    def __init__(self, corpus: Corpus, width: int) -> None:
        super().__init__()
        self._corpus, bound = corpus, width**-0.5
        self.weight = nn.Parameter(torch.empty(width, width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, encode: Encode, batch: Batch, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        # Shuffling the nodes under the arcs is the same as shuffling the features, which may be sparse.
        types, moved = self._corpus.types_of(batch.nodes), np.empty(len(batch.nodes), np.int64)
        moved[types.argsort(kind="stable")] = np.lexsort([random.random(len(types)), types])
        true = encode(batch, None)
        false = encode(replace(batch, senders=moved[batch.senders], receivers=moved[batch.receivers]), None)
        direction = self.weight @ true.mean(dim=0).sigmoid()
        margins = torch.cat([true @ direction + self.bias, -(false @ direction + self.bias)])
        return {"loss": F.softplus(-margins).mean()}


def _products(z: Tensor, ones: np.ndarray, others: np.ndarray) -> Tensor:
    return (rows_at(z, ones) * rows_at(z, others)).sum(dim=1)
