"""Known labels, and their propagation T^k Y into a model's label input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.arrays import fingerprint, key_of, row_spans
from farhop.data.cache import EntryWriter
from farhop.data.progress import progress
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.data.tensors import as_tensor, new_matrix


@dataclass(frozen=True)
class Labels:
    """The non-zero rows of Y: node ids of shape (n,) and class distributions of shape (n, C)."""

    nodes: Tensor
    rows: Tensor

    @staticmethod
    def one_hot(nodes: Tensor, classes: Tensor, num_classes: int) -> "Labels":
        return Labels(nodes, torch.zeros(len(nodes), num_classes).scatter_(1, classes.unsqueeze(1), 1.0))

    def plus(self, other: "Labels") -> "Labels":
        return Labels(torch.cat([self.nodes, other.nodes]), torch.cat([self.rows, other.rows]))


class LabelHops:
    """Propagates known labels, plainly or cross-fitted.

    Args:
        hops: The values of k to keep.
        rows: The nodes whose rows are kept, or None for all.
        folds: Cross-fit with this many folds, or 1 for plain propagation. A labelled node's row then comes
            from the other folds' labels alone, scaled by folds / (folds - 1), so its own label cannot leak.
    """

    def __init__(
        self, propagator: Propagator, hops: Sequence[int], rows: np.ndarray | None = None, folds: int = 1
    ) -> None:
        self._propagator, self._hops, self._rows, self._folds = propagator, list(hops), rows, folds
        self._num_rows = propagator.graph.num_nodes if rows is None else len(rows)

    def cached(self, labels: Labels) -> list[np.ndarray]:
        """For training labels, which every seed shares. Pseudo-labels would only fill the disk.

        Each block of classes is stored as soon as its hops are done, so an interrupted job goes on from there.
        """
        cache, name, classes = self._propagator.workspace.cache, self._entry(labels), labels.rows.shape[1]
        description = f"label hops {self._hops} of {self._num_rows:,} nodes"

        def part(block: slice) -> dict[str, np.ndarray]:
            part_name = f"{name}.classes-{block.start}-{block.stop}"
            if not cache.has(part_name):
                title = f"Propagating labels, classes {block.start} to {block.stop - 1} of {classes}"
                with cache.write(part_name, f"part of {description}") as entry:
                    matrices = self.of(Labels(labels.nodes, labels.rows[:, block]), title)
                    for hop, matrix in zip(self._hops, matrices, strict=True):
                        entry.save(str(hop), matrix)
            return cache.read(part_name)

        def build(entry: EntryWriter) -> None:
            parts = [part(block) for block in self._blocks(labels)]
            for hop in map(str, self._hops):
                rows = row_spans(self._num_rows, classes)
                pieces = (np.concatenate([columns[hop][span] for columns in parts], axis=1) for span in rows)
                entry.stream(hop, (self._num_rows, classes), np.float32, pieces)
            for finished in cache.names(f"{name}.classes"):
                cache.remove(finished)

        return list(cache.fetch(name, description, build).values())

    def disk_bytes(self, labels: Labels) -> int:
        """The most disk space that `cached` will add, without the index. Refuses a budget that is too small."""
        self._blocks(labels)
        return 0 if self._propagator.workspace.cache.has(self._entry(labels)) else 2 * self._result_bytes(labels)

    def of(self, labels: Labels, title: str = "Propagating labels") -> list[np.ndarray]:
        """One matrix of shape (rows, C) for each kept hop."""
        blocks, sparse = self._blocks(labels), self._propagator.hop
        result = {hop: new_matrix(self._num_rows, labels.rows.shape[1], "cpu").zero_() for hop in self._hops}
        sources = as_tensor(sparse.rows_of(labels.nodes.numpy())).long()
        kept = sparse.position if self._rows is None else sparse.rows_of(self._rows)
        depth = max(self._hops)
        # Both buffers serve every block: fresh pages cost as much as a hop over a sparse graph.
        buffers = new_matrix(2, sparse.num_nodes * blocks[0].stop, sparse.device)

        with progress(title, self._folds * len(blocks) * depth) as bar:
            for members, weights in cross_fitting(labels.nodes, sparse.num_nodes, self._folds):
                weights = weights if weights is None or self._rows is None else weights[as_tensor(self._rows)]
                for block in blocks:
                    width = block.stop - block.start
                    x, spare = (buffer[: sparse.num_nodes * width].view(-1, width) for buffer in buffers)
                    x.zero_()[sources[members].to(sparse.device)] = labels.rows[members, block].to(sparse.device)
                    for hop in range(1, depth + 1):
                        if hop == depth and self._rows is not None:
                            _accumulate(result[hop][:, block], sparse.pieces(x, kept), weights)
                        else:
                            x, spare = sparse.step(x, out=spare), x
                            if hop in result:
                                _accumulate(result[hop][:, block], _rows(x, kept, sparse), weights)
                        bar.advance()
        return [matrix.numpy() for matrix in result.values()]

    def _result_bytes(self, labels: Labels) -> int:
        return 4 * len(self._hops) * self._num_rows * labels.rows.shape[1]

    def _blocks(self, labels: Labels) -> list[slice]:
        return self._propagator.column_blocks(labels.rows.shape[1], copies=2, held=self._result_bytes(labels))

    def _entry(self, labels: Labels) -> str:
        arrays = map(fingerprint, (labels.nodes.numpy(), labels.rows.numpy(), self._rows))
        return f"labels-{key_of(self._propagator.key, self._hops, self._folds, *arrays)}"


def cross_fitting(labelled: Tensor, num_nodes: int, folds: int) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
    """For each fold: its labels, and the weight of their propagation at each node."""
    if folds == 1:
        yield slice(None), None
        return
    fold = torch.from_numpy(np.random.default_rng(0).permutation(len(labelled)) % folds)
    for index in range(folds):
        weights = torch.ones(num_nodes)
        weights[labelled] = torch.where(fold == index, 0, folds / (folds - 1))
        yield fold == index, weights


def _rows(x: Tensor, rows: np.ndarray | None, sparse: SparseHop) -> Iterator[Tensor]:
    for span in row_spans(len(x) if rows is None else len(rows), x.shape[1]):
        yield x[span] if rows is None else F.embedding(as_tensor(rows[span]).to(sparse.device), x)


def _accumulate(total: Tensor, pieces: Iterator[Tensor], weights: Tensor | None) -> None:
    start = 0
    for piece in pieces:
        span = slice(start, start + len(piece))
        total[span] += piece.cpu() if weights is None else piece.cpu() * weights[span].unsqueeze(1)
        start = span.stop
