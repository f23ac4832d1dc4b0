"""X, T X, ..., T^K X, cached hop by hop: a smaller K reads a larger one's entries, and a larger K adds to them.

When two copies of X fit in memory and the hops are stored whole, each hop simply follows from the last.
Otherwise the *frontier*, the latest hop over all nodes in float32, lives on disk in column blocks.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import torch

from farhop.data.arrays import fingerprint, key_of, row_spans
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError
from farhop.data.progress import Bar, progress
from farhop.data.propagation.propagator import Propagator
from farhop.data.tensors import as_tensor, new_matrix

SUMMED_FROM_BYTES = 32 * 2**20


class FeatureHops:
    """The cached hops of a feature matrix.

    Args:
        rows: The nodes whose rows are kept, or None for all.
        only: The hops that are kept, or None for all. It needs `rows`.
    """

    def __init__(
        self,
        propagator: Propagator,
        features: np.ndarray,
        rows: np.ndarray | None = None,
        only: Collection[int] | None = None,
    ) -> None:
        self._propagator, self._features, self._rows, self._only = propagator, features, rows, only
        self._cache = propagator.workspace.cache
        self._dtype = np.dtype(propagator.workspace.hop_dtype)
        self._shape = (len(features) if rows is None else len(rows), features.shape[1])
        self._stored_whole = rows is None and self._dtype == np.float32
        self._family = f"hops-{key_of(propagator.key, fingerprint(features), fingerprint(rows), self._dtype.str)}"

    def up_to(self, depth: int) -> list[np.ndarray]:
        """Hops 0 to `depth`, memory-mapped."""
        if self._missing(depth):
            with self._cache.lock(self._family):
                if missing := self._missing(depth):
                    self._cache.require_space(self.disk_bytes(depth), f"Propagating {depth} hops")
                    self._extend(missing[0], depth)
        return [self._read(hop) for hop in range(depth + 1) if self._keeps(hop)]

    def sums_in_passing(self, depth: int) -> bool:
        """Writing large hops takes longer than computing them, so of a weighted sum only that is kept, if it fits."""
        fits = 4 * self._features.nbytes <= self._propagator.workspace.block_memory
        return depth > 2 and self._features.nbytes >= SUMMED_FROM_BYTES and fits and self._in_memory()

    def weighted_sum(self, weights: Sequence[float]) -> np.ndarray:
        """Of hops 0, 1 and so on."""

        def build(entry: EntryWriter) -> None:
            sparse = self._propagator.hop
            rows = torch.from_numpy(sparse.rows_of(np.arange(self._shape[0]))).to(sparse.device)
            entry.save("rows", sparse.weighted_sum(sparse.load(self._features), weights, rows).cpu().numpy())

        description = f"a sum of {len(weights) - 1} hops of {self._shape[0]:,} x {self._shape[1]} features"
        return self._cache.fetch(self._sum_entry(weights), description, build)["rows"]

    def bytes_for_sum(self, weights: Sequence[float]) -> int:
        is_cached = self._cache.has(self._sum_entry(weights))
        return 0 if is_cached else self._features.nbytes + self._propagator.index_bytes()

    def _sum_entry(self, weights: Sequence[float]) -> str:
        return f"{self._family}.sum-{key_of(list(weights))}"

    def disk_bytes(self, depth: int) -> int:
        """The most disk space that preparing will add to what is there. Refuses a budget that is too small."""
        if not (missing := self._missing(depth)):
            return 0
        size = len(missing) * self._shape[0] * self._shape[1] * self._dtype.itemsize
        return size + self.frontier_bytes(depth) + (self._propagator.index_bytes() if depth else 0)

    def frontier_bytes(self, depth: int) -> int:
        """The part of `disk_bytes` that is freed at the end."""
        if not (missing := self._missing(depth)) or not depth or self._in_memory():
            return 0
        steps = len(missing) if self._only is None else depth
        needed, present = min(2, steps, depth), 1 if self._frontiers() else 0
        return (needed - present) * self._features.nbytes

    def _keeps(self, hop: int) -> bool:
        return self._only is None or hop in self._only

    def _entry(self, hop: int) -> str:
        return f"{self._family}.{hop}"

    def _missing(self, depth: int) -> list[int]:
        first = 1 if self._stored_whole else 0
        return [hop for hop in range(first, depth + 1) if self._keeps(hop) and not self._cache.has(self._entry(hop))]

    def _read(self, hop: int) -> np.ndarray:
        return self._features if self._stored_whole and not hop else self._cache.read(self._entry(hop))["rows"]

    def _blocks(self, copies: int) -> list[slice]:
        return self._propagator.column_blocks(self._shape[1], copies)

    def _in_memory(self) -> bool:
        blocks = self._blocks(copies=1)
        fits_twice = 2 * self._features.nbytes <= self._propagator.workspace.block_memory
        return self._stored_whole and len(blocks) == 1 and fits_twice and len(self._blocks(copies=2)) == 1

    def _extend(self, first: int, depth: int) -> None:
        if first == 0:
            self._store(0, self._gather([self._features], self._rows))
        if depth == 0:
            return
        first = max(first, 1)
        run = self._run_in_memory if self._in_memory() else self._run_on_disk
        with progress("Propagating features", depth - first + 1) as bar:
            run(first, depth, bar)

    def _run_in_memory(self, first: int, depth: int, bar: Bar) -> None:
        sparse = self._propagator.hop
        x = sparse.load(self._read(first - 1))
        spare = new_matrix(*self._shape, sparse.device)
        for hop in range(first, depth + 1):
            x, spare = sparse.step(x, out=spare), x
            self._store(hop, self._gather([x.cpu().numpy()], sparse.position))
            bar.advance()

    def _run_on_disk(self, first: int, depth: int, bar: Bar) -> None:
        sparse = self._propagator.hop
        columns = self._blocks(copies=1)
        # A frontier serves only the plan that wrote it.
        plan = key_of(columns[0].stop, fingerprint(sparse.position))
        kept = sparse.position if self._rows is None else sparse.rows_of(self._rows)

        def frontier(hop: int) -> str:
            return f"{self._family}.frontier-{plan}-{hop}"

        resumable = [hop for hop in range(1, first) if self._cache.has(frontier(hop))]
        in_working_order = bool(resumable) and not self._stored_whole
        if in_working_order:
            start = resumable[-1]
            blocks = list(self._cache.read(frontier(start)).values())
        else:
            start = first - 1 if self._stored_whole else 0
            blocks = [(self._read(start) if start else self._features)[:, block] for block in columns]
        self._drop_frontiers(but=frontier(start))

        for hop in range(start + 1, depth + 1):
            # Nothing follows the last hop, so its other rows are never computed.
            targets = kept if hop == depth and self._rows is not None else None
            name = frontier(hop) if targets is None else f"{frontier(hop)}-last"
            with self._cache.write(name, f"the frontier at hop {hop}", durable=False) as entry:
                for index, block in enumerate(blocks):
                    shape = (len(block) if targets is None else len(targets), block.shape[1])
                    pieces = sparse.pieces(sparse.load(block, in_working_order), targets)
                    entry.stream(str(index), shape, np.float32, (piece.cpu().numpy() for piece in pieces))
            blocks, in_working_order = list(self._cache.read(name).values()), True
            if hop >= first:
                self._store(hop, self._gather(blocks, kept if targets is None else None))
                bar.advance()
            self._drop_frontiers(but=name)
        self._drop_frontiers()

    def _frontiers(self) -> list[str]:
        return self._cache.names(f"{self._family}.frontier")

    def _drop_frontiers(self, but: str = "") -> None:
        for name in self._frontiers():
            if name != but:
                self._cache.remove(name)

    def _gather(self, blocks: Sequence[np.ndarray], rows: np.ndarray | None) -> Iterator[np.ndarray]:
        for span in row_spans(*self._shape):
            parts = [block[span] if rows is None else block.take(rows[span], axis=0) for block in blocks]
            yield parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _store(self, hop: int, pieces: Iterable[np.ndarray]) -> None:
        if not self._keeps(hop) or self._cache.has(self._entry(hop)):
            return
        description = f"hop {hop} of {self._shape[0]:,} x {self._shape[1]} features, {self._dtype.name}"
        with self._cache.write(self._entry(hop), description) as entry:
            entry.stream("rows", self._shape, self._dtype, (in_range(piece, self._dtype, hop) for piece in pieces))


def weighted_sum(matrices: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    total = torch.zeros(matrices[0].shape)
    for matrix, weight in zip(matrices, weights, strict=True):
        if weight:
            for rows in row_spans(*matrix.shape):
                total[rows].add_(as_tensor(matrix[rows]), alpha=weight)
    return total.numpy()


def in_range(piece: np.ndarray, dtype: np.dtype, hop: int) -> np.ndarray:
    if dtype != np.float32 and np.abs(piece).max() > (largest := np.finfo(dtype).max):
        raise FarhopError(
            f"Hop {hop} has values beyond {largest:g}, the range of {dtype.name}. "
            "Set features.dtype=float32, or scale them with features.scaling=standard."
        )
    return piece
