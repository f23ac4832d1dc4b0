"""Reading numeric tables piece by piece, from gzipped CSV files and from members of .npz archives."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from farhop.data.arrays import PIECE_BYTES, spans
from farhop.data.errors import FarhopError

CSV_ROWS_AT_ONCE = 2**16


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which a file can be missing or damaged into one message that names it."""
    if not path.is_file():
        raise FarhopError(f"{path} is missing. Restore it from the dataset's archive.")
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, OverflowError, zlib.error, zipfile.BadZipFile) as error:
        cause = " ".join(str(error).split())
        raise FarhopError(f"{path} cannot be read ({cause}). Restore it from the dataset's archive.") from error


def csv_rows(path: Path, dtype: DTypeLike) -> Iterator[np.ndarray]:
    """Two-dimensional pieces of a table without a header. Empty rows are skipped, as ogb skips them."""
    with reading(path), pd.read_csv(path, header=None, dtype=dtype, chunksize=CSV_ROWS_AT_ONCE) as pieces:
        for piece in pieces:
            yield piece.to_numpy()


class NpzMember:
    """One array of an .npz archive. NumPy would load it whole, and papers100M's features are 53 GiB."""

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        with self._open() as (_, shape, by_column, dtype):
            self.shape, self._by_column, self._dtype = shape, by_column, dtype

    def rows(self) -> Iterator[np.ndarray]:
        """Pieces of shape (n, columns)."""
        return self._pieces(self.shape[0], int(np.prod(self.shape[1:])), interleaved=not self._by_column)

    def columns(self) -> Iterator[np.ndarray]:
        """Pieces of the transpose of a matrix."""
        return self._pieces(self.shape[1], self.shape[0], interleaved=self._by_column)

    def _pieces(self, length: int, width: int, interleaved: bool) -> Iterator[np.ndarray]:
        step = PIECE_BYTES // (self._dtype.itemsize * max(width, 1))
        if interleaved or width == 1:
            for piece in self._values(0, length * width, max(step, 1) * width):
                yield piece.reshape(-1, width)
        else:
            # Each column lies in one stretch of the file, so each gets a reader of its own.
            readers = [self._values(column * length, length, step) for column in range(width)]
            for pieces in zip(*readers, strict=True):
                yield np.stack(pieces, axis=1)

    def _values(self, first: int, count: int, step: int) -> Iterator[np.ndarray]:
        size = self._dtype.itemsize
        with self._open() as (member, *_):
            member.seek(member.tell() + first * size)
            for span in spans(count, step):
                wanted = span.stop - span.start
                yield np.frombuffer(member.read(wanted * size), self._dtype, count=wanted)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype]]:
        with reading(self._path), zipfile.ZipFile(self._path) as archive, archive.open(f"{self._key}.npy") as member:
            npy = np.lib.format
            is_short = npy.read_magic(member) == (1, 0)
            header = npy.read_array_header_1_0(member) if is_short else npy.read_array_header_2_0(member)
            if header[2].kind not in "iuf" or not header[0]:
                raise ValueError(f"{self._key} is not an array of numbers")
            yield member, *header
