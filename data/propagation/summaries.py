"""Summaries of each node's neighbourhood beyond the means of its features, for models that read a table."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F

from farhop.data.arrays import fingerprint, key_of
from farhop.data.cache import EntryWriter
from farhop.data.progress import progress
from farhop.data.propagation.adjacency import positive
from farhop.data.propagation.label_hops import Labels, cross_fitting
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.sparse_hop import gathered
from farhop.data.tensors import as_tensor

DEGREE_COLUMNS = 2


def degrees(walks: Sequence[Propagator]) -> np.ndarray:
    """For each walk, log(1 + x) of a node's number of arcs and of their mean weight, which is 0 without weights."""
    columns = []
    for walk in walks:
        counts = walk.adjacency.in_degrees()
        weights = np.zeros(len(counts)) if walk.adjacency.weights is None else walk.adjacency.in_weights()
        columns += [counts, weights / positive(counts)]
    return np.log1p(np.stack(columns, axis=1)).astype(np.float32)


def one_hop(values: np.ndarray, walk: Propagator) -> np.ndarray:
    sparse = walk.hop
    reached = sparse.step(sparse.load(values)).cpu().numpy()
    return reached if sparse.position is None else reached[sparse.position]


class Extremes:
    """Each column's largest and smallest value among a node's neighbours, or zeros without any. Weights are ignored."""

    def __init__(self, walk: Propagator, values: np.ndarray) -> None:
        self._walk, self._values = walk, values
        self._entry = f"extremes-{key_of(walk.key, fingerprint(values))}"

    def disk_bytes(self) -> int:
        return 0 if self._walk.workspace.cache.has(self._entry) else 2 * self._values.nbytes

    def cached(self) -> list[np.ndarray]:
        """Blocks of columns: the maxima, and then the minima."""
        values, walk = self._values, self._walk

        def build(entry: EntryWriter) -> None:
            for sign in (1, -1):
                for block in walk.column_blocks(values.shape[1], copies=1):
                    signed = np.multiply(values[:, block], sign, dtype=np.float32, order="C")
                    maxima = gathered(as_tensor(signed), walk.adjacency, mode="max")
                    pieces = (sign * piece.numpy() for _, piece in maxima)
                    entry.stream(str(len(entry.arrays)), signed.shape, np.float32, pieces)

        description = f"the neighbours' extremes of {len(values):,} x {values.shape[1]} values"
        return list(walk.workspace.cache.fetch(self._entry, description, build).values())


class LabelShares:
    """The known labels at the ends of every path of up to `hops` steps, each of which takes any of the walks.

    A path gives C + 1 columns: the labels' mean, which is NaN where there are none, and their total weight.
    They are cross-fitted as in `LabelHops`.
    """

    def __init__(self, walks: Sequence[Propagator], hops: int, folds: int, num_classes: int) -> None:
        self._walks, self._hops, self._folds = walks, hops, folds
        self._workspace, self._num_nodes = walks[0].workspace, walks[0].graph.num_nodes
        self._paths, self._path_width = sum(len(walks) ** hop for hop in range(1, hops + 1)), num_classes + 1

    @property
    def width(self) -> int:
        return self._paths * self._path_width

    @property
    def nbytes(self) -> int:
        return 4 * self._num_nodes * self.width

    def cached(self, labels: Labels) -> np.ndarray:
        """For training labels, which every seed shares."""
        arrays = map(fingerprint, (labels.nodes.numpy(), labels.rows.numpy()))
        name = f"label-shares-{key_of([walk.key for walk in self._walks], self._hops, self._folds, *arrays)}"
        description = f"the labels within {self._hops} hops of {self._num_nodes:,} nodes"
        return self._workspace.cache.fetch(name, description, lambda entry: entry.save("rows", self.of(labels)))["rows"]

    def require_memory(self) -> None:
        # One matrix for each step of the path, and three in flight.
        working = 4 * self._num_nodes * self._path_width * (self._hops + 4)
        self._workspace.require_memory(self.nbytes + working, "Summarising the labels", "lower model.label_hops")

    def of(self, labels: Labels) -> np.ndarray:
        """Shape (N, width)."""
        self.require_memory()
        votes = F.pad(labels.rows, (0, 1), value=1.0)
        totals = torch.zeros(self._num_nodes, self._paths, self._path_width)
        with progress("Propagating labels", self._folds * self._paths) as bar:
            for members, weights in cross_fitting(labels.nodes, self._num_nodes, self._folds):
                start = torch.zeros(self._num_nodes, self._path_width)
                start[labels.nodes[members]] = votes[members]
                for path, reached in enumerate(self._along_paths(start.numpy(), self._hops)):
                    totals[:, path].addcmul_(as_tensor(reached), torch.ones(1) if weights is None else weights[:, None])
                    bar.advance()
        totals[..., :-1] /= totals[..., -1:]
        return totals.flatten(1).numpy()

    def _along_paths(self, values: np.ndarray, hops: int) -> Iterator[np.ndarray]:
        for walk in self._walks if hops else ():
            yield (reached := one_hop(values, walk))
            yield from self._along_paths(reached, hops - 1)
