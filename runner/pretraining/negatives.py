"""The nodes that a masked edge is contrasted with: others in its subgraph, and a queue from earlier ones."""

import numpy as np
import torch
from torch import Tensor

from farhop.runner.pretraining.batches import Batch

# 256 MiB for each relation. The released settings stay below it up to 650 masked edges in a step.
MAX_QUEUED_FLOATS = 2**26


def draw_negatives(
    batch: Batch, relation: int, receivers: np.ndarray, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A pool of the relation's sources, and a mask of shape (receivers, pool) that marks each one's negatives.

    Each takes the first of one shuffled order that are neither itself nor a neighbour, and all take equally many.
    That is a uniform draw for each, and one matrix product scores them all.
    """
    size = len(batch.nodes)
    distinct, row = np.unique(receivers, return_inverse=True)
    row_of, column_of = np.full((2, size), -1)
    row_of[distinct] = np.arange(len(distinct))
    incoming = batch.keep(row_of[batch.receivers] >= 0)
    sources = np.flatnonzero(np.bincount(batch.senders[batch.relations == relation], minlength=size))
    pool = random.permutation(sources)[: most + 1 + np.bincount(incoming.receivers).max()]
    column_of[pool] = np.arange(len(pool))

    # The last column takes the marks of the nodes outside the pool.
    allowed = np.ones((len(distinct), len(pool) + 1), bool)
    allowed[row_of[incoming.receivers], column_of[incoming.senders]] = False
    allowed[row_of[distinct], column_of[distinct]] = False
    ranks = allowed[:, :-1].cumsum(axis=1)
    return pool, (allowed[:, :-1] & (ranks <= min(most, ranks[:, -1].min())))[row]


class Queue:
    """Embeddings without gradients, newest first. They lie at the end of a buffer that is filled backwards."""

    def __init__(self) -> None:
        self._buffer, self._start, self._length = torch.empty(0, 0), 0, 0

    @property
    def entries(self) -> Tensor:
        return self._buffer[self._start : self._start + self._length]

    def slices(self, count: int, allowance: int) -> Tensor | None:
        """Shape (count, at most `allowance`, width): a slice of its own for each of so many edges."""
        each = min(allowance, self._length // count)
        return self.entries[: count * each].unflatten(0, (count, each)) if each else None

    def push(self, rows: Tensor, capacity: int) -> None:
        capacity = min(capacity, MAX_QUEUED_FLOATS // rows.shape[1])
        rows = rows.detach()[:capacity]
        kept = self.entries[: capacity - len(rows)]
        if self._start < len(rows) or not len(self._buffer):
            room = len(rows) + len(kept) // 2
            self._buffer, self._start = rows.new_empty(room + len(kept), rows.shape[1]), room
            if len(kept):
                self._buffer[room:] = kept
        self._start, self._length = self._start - len(rows), len(rows) + len(kept)
        # Through .data, because the backward pass still holds the older entries, which this leaves as they are.
        self._buffer.data[self._start : self._start + len(rows)] = rows
