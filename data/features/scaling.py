"""Scaling features before any model or hop sees them. No label takes part."""

from collections.abc import Iterator
from typing import Literal, cast

import numpy as np

from farhop.data.arrays import fingerprint, key_of, row_pieces, row_spans
from farhop.data.graph import Sight
from farhop.data.sparse_features import SparseFeatures, as_features
from farhop.data.typed_features import TypedFeatures
from farhop.data.workspace import Workspace

Scaling = Literal["none", "l1", "l2", "standard"]


def scaled(
    features: np.ndarray,
    scaling: Scaling,
    workspace: Workspace,
    fitted_on: np.ndarray | None = None,
    stored: np.ndarray | None = None,
) -> np.ndarray:
    """`l1` and `l2` give each row length 1. `standard` gives each column mean 0 and deviation 1, over the rows
    `fitted_on` or over all, unless their `moments` were `stored`."""
    if scaling == "none":
        return features
    if isinstance(features, TypedFeatures):
        parts = zip(_types_of(features, fitted_on), np.cumsum([0, *features.widths]), strict=False)
        own = {
            name: scaled(each, scaling, workspace, rows, None if stored is None else stored[:, at : at + each.shape[1]])
            for (name, each, rows), at in parts
        }
        return cast(np.ndarray, features.join(own))

    order = 1 if scaling == "l1" else 2
    if isinstance(features, SparseFeatures) and scaling != "standard":
        rows = features.matrix.astype(np.float64)
        rows.data /= (abs(rows).power(order).sum(axis=1) ** (1 / order)).repeat(np.diff(rows.indptr))
        return as_features(rows)

    def pieces() -> Iterator[np.ndarray]:
        if scaling == "standard":
            mean, deviation = moments(features, fitted_on) if stored is None else stored
            for piece in row_pieces(features):
                yield _divide(piece - mean, deviation)
        else:
            for piece in row_pieces(features):
                yield _divide(piece, np.linalg.norm(piece.astype(np.float64), order, axis=1, keepdims=True))

    fit = [fingerprint(each) for each in (fitted_on, stored) if scaling == "standard" and each is not None]
    name = f"scaled-{key_of(fingerprint(features), scaling, *fit)}"
    description = f"{len(features):,} rows of features, scaled ({scaling})"
    return workspace.cache.fetch_rows(name, description, features.shape, pieces())


def moments(features: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    """Shape (2, F): each column's mean and deviation. The types of `TypedFeatures` stand side by side."""
    if isinstance(features, TypedFeatures):
        return np.hstack([np.empty((2, 0)), *(moments(each, own) for _, each, own in _types_of(features, rows))])
    count = len(features if rows is None else rows)
    if not count:
        return np.zeros((2, features.shape[1]))

    def pieces() -> Iterator[np.ndarray]:
        return (features[span if rows is None else rows[span]] for span in row_spans(count, features.shape[1]))

    mean = np.asarray(sum(piece.sum(axis=0, dtype=np.float64) for piece in pieces())) / count
    return np.stack([mean, np.sqrt(sum(((piece - mean) ** 2).sum(axis=0) for piece in pieces()) / count)])


def _types_of(features: TypedFeatures, rows: np.ndarray | None) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    for name, matrix in features.by_type.items():
        yield name, matrix, None if rows is None else Sight(rows).among(features.graph, name)


def _divide(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    return values / np.where(divisors > 0, divisors, 1)
