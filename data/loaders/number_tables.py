"""Tables of numbers that may be larger than memory. Each is checked once, as it is streamed into the cache."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from farhop.data.arrays import key_of
from farhop.data.cache import Cache, EntryWriter
from farhop.data.dataset import check_finite
from farhop.data.errors import FarhopError
from farhop.data.graph import check_node_ids
from farhop.data.loaders.streams import reading
from farhop.data.progress import Bar, progress
from farhop.data.targets import class_numbers

Role = Literal["edges", "labels", "features"]


class Limits(NamedTuple):
    """What a table's numbers must stay below. A relation of a typed graph has a number of `nodes` for each end."""

    nodes: int | tuple[int, int]
    classes: int


@dataclass(frozen=True)
class NumberTable:
    """A file of numbers whose size is known before it is read."""

    role: Role
    path: Path
    rows: int
    columns: int
    pieces: Callable[[], Iterator[np.ndarray]]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows,) if self.role == "labels" else (self.rows, self.columns)

    @property
    def dtype(self) -> type:
        return np.float32 if self.role == "features" else np.int32

    @property
    def nbytes(self) -> int:
        return 4 * math.prod(self.shape)

    def entry(self, cache: Cache, limits: Limits) -> str:
        with reading(self.path):
            return f"{self.role}-{key_of(cache.file_hash(self.path), self.shape, *limits)}"

    def cached(self, cache: Cache, limits: Limits, dataset: str) -> np.ndarray:
        def build(entry: EntryWriter) -> None:
            cache.require_space(self.nbytes, f"Reading {dataset}")
            with progress(f"Reading {self.role}", self.rows) as bar:
                entry.stream(self.role, self.shape, self.dtype, self._checked_pieces(limits, bar))

        return cache.fetch(self.entry(cache, limits), f"{dataset}: {self.role}", build)[self.role]

    def _checked_pieces(self, limits: Limits, bar: Bar) -> Iterator[np.ndarray]:
        rows, source = 0, str(self.path)
        for piece in self.pieces():
            if piece.shape[1] != self.columns:
                raise self._mismatch(f"{piece.shape[1]} columns", self.columns)
            if self.role == "edges":
                for ids, nodes in zip(piece.T, np.broadcast_to(limits.nodes, 2), strict=True):
                    check_node_ids(ids, nodes, source)
            elif self.role == "labels":
                piece = class_numbers(piece[:, 0], limits.classes, source, rows)
            else:
                check_finite(piece := piece.astype(np.float32, copy=False), source, rows)
            yield piece
            rows += len(piece)
            bar.advance(len(piece))
        if rows != self.rows:
            raise self._mismatch(f"{rows:,} rows", self.rows)

    def _mismatch(self, found: str, expected: int) -> FarhopError:
        return FarhopError(
            f"{self.path} has {found} of {self.role}, not {expected:,}. Restore it from the dataset's archive."
        )
