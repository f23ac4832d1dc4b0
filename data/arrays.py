"""Cutting large arrays into pieces, and naming them by their content."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.lib.mixins import NDArrayOperatorsMixin

PIECE_BYTES = 16 * 2**20


def spans(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def row_spans(rows: int, columns: int) -> Iterator[slice]:
    """Spans of rows that are small enough for any memory budget, given four bytes a value."""
    return spans(rows, PIECE_BYTES // (4 * max(columns, 1)))


def row_pieces(array: np.ndarray) -> Iterator[np.ndarray]:
    return (array[rows] for rows in row_spans(len(array), array[:1].size))


def checked_sparse(matrix: Any) -> Any:
    """Raises ValueError for a SciPy matrix with stray indices. Its conversions trust those of a compressed one."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


class ContentHash:
    """Hashes an array that arrives in pieces. The way it was cut does not matter."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._hash = xxhash.xxh3_128(f"{[int(size) for size in shape]}{dtype.str}".encode())

    def add(self, piece: np.ndarray) -> None:
        self._hash.update(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)

    def digest(self) -> str:
        return self._hash.hexdigest()


class StoredArray(np.memmap):
    """A read-only array from the cache, hashed when it was written. Its slices carry no hash."""

    content_hash: str | None = None


class LazyMatrix(NDArrayOperatorsMixin):
    """Acts as a float32 matrix, which is built only when all its values are read."""

    dtype, ndim = np.dtype(np.float32), 2

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def whole(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def nbytes(self) -> int:
        return 4 * self.size

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self.whole[index]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.whole)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.whole, dtype) if copy else np.asarray(self.whole, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (each.whole if isinstance(each, LazyMatrix) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self.whole, name)


class ComputedArray(np.ndarray):
    """A read-only array whose last digits depend on the machine. Its slices and copies carry no `source`."""

    source: str | None = None


def computed(array: np.ndarray, *sources: Any) -> np.ndarray:
    """`array`, named from now on by the data and settings that it was computed from."""
    named: Any = array if isinstance(array, StoredArray) else array.view(ComputedArray)
    named.source, named.flags.writeable = key_of("computed", *sources), False
    return named


def is_computed(array: np.ndarray | None) -> bool:
    return getattr(array, "source", None) is not None


def portable_name(array: np.ndarray | None) -> str | None:
    """The same on every machine. Runs are named by this, and cache entries by their `fingerprint`."""
    return getattr(array, "source", None) or fingerprint(array)


def placeholder(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that take no memory, standing in for an array of which only the size is known yet."""
    zeros = np.broadcast_to(np.zeros((), dtype), shape).view(StoredArray)
    zeros.content_hash = "placeholder"
    return zeros


def is_placeholder(array: np.ndarray) -> bool:
    return isinstance(array, StoredArray) and array.content_hash == "placeholder"


def fingerprint(array: np.ndarray | None) -> str | None:
    if array is None:
        return None
    return getattr(array, "content_hash", None) or content_hash(array, array.shape)


def content_hash(array: np.ndarray, shape: tuple[int, ...]) -> str:
    content = ContentHash(shape, array.dtype)
    for piece in row_pieces(array):
        content.add(piece)
    return content.digest()


def key_of(*parts: Any) -> str:
    """A short name for plain values: settings, and the fingerprints of arrays."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())[:20]


def text_keys(texts: Sequence[str]) -> np.ndarray:
    hashes = (xxhash.xxh3_64_intdigest(text.encode()) for text in texts)
    return np.fromiter(hashes, np.uint64, len(texts)).view(np.int64)


def derived_seed(*numbers: int) -> int:
    """Different numbers give unrelated streams."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])
