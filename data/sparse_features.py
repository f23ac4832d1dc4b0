"""Features that are mostly zeros, kept as a sparse matrix from the file to the first layer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from farhop.data.arrays import LazyMatrix, content_hash, fingerprint, is_placeholder, key_of, row_pieces

SPARSE_BELOW_DENSITY = 0.15
# Up to so many values it has its dense twin's hash, and so shares that one's runs.
HASHED_AS_DENSE = 2**33


@dataclass(frozen=True, eq=False)
class SparseFeatures(LazyMatrix):
    """What `Dataset.features` makes of a SciPy matrix. Indexing gives dense rows, and builds no others."""

    matrix: "scipy.sparse.csr_array"

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def whole(self) -> np.ndarray:
        return self.matrix.toarray()

    @cached_property
    def content_hash(self) -> str:
        parts = self.matrix.data, self.matrix.indices.astype(np.int64), self.matrix.indptr.astype(np.int64)
        if self.size > HASHED_AS_DENSE:
            return key_of(self.shape, *map(fingerprint, parts))
        return content_hash(self, self.shape)  # type: ignore[arg-type]

    def __getitem__(self, index: Any) -> Any:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        if not (isinstance(columns, slice) and (isinstance(rows, slice) or np.ndim(rows) == 1)):
            return self.whole[index]
        chosen = self.matrix[rows if isinstance(rows, slice) else np.asarray(rows)]
        return (chosen if columns == slice(None) else chosen[:, columns]).toarray()


def as_features(matrix: Any) -> Any:
    """Of a SciPy matrix, in float32. One with too few zeros becomes an array."""
    rows = scipy.sparse.csr_array(matrix, dtype=np.float32, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return SparseFeatures(rows) if rows.nnz < SPARSE_BELOW_DENSITY * np.prod(rows.shape) else rows.toarray()


def dense(features: Any) -> Any:
    """For a user's code, which may expect a real array."""
    return features.whole if isinstance(features, SparseFeatures) else features


def sparse_of(features: Any) -> "scipy.sparse.csr_array | None":
    """None unless they are mostly zeros. Whether they came as an array makes no difference."""
    if isinstance(features, SparseFeatures):
        return features.matrix
    room = SPARSE_BELOW_DENSITY * features.size * (not is_placeholder(features))
    for piece in row_pieces(features):
        if (room := room - np.count_nonzero(piece)) <= 0:
            return None
    return scipy.sparse.vstack([scipy.sparse.csr_array(piece) for piece in row_pieces(features)], format="csr")
