"""Putting a user's numbers on one scale, whatever their units, tails and sentinels. No label takes part.

A fit reads sorted values, so the order of the rows changes nothing.
"""

from typing import Any

import numpy as np
import scipy.sparse
from pydantic import BaseModel
from scipy.special import ndtri

from farhop.data.arrays import row_pieces
from farhop.data.features.files import Block

KNOTS = 64
# A column is only standardised within so many deviations, and from this correlation with its normal scores.
MOST_DEVIATIONS, LEAST_CORRELATION = 10, 0.88
FEWEST_WORDS, FEWEST_DIMENSIONS = 32, 16
# How far past the largest fitted value the columns that stay as they are may go.
LEEWAY = 1.5


class Scale(BaseModel):
    """One column's map: straight from each of the `knots` to the next, and level beyond them.

    Args:
        usual: Stands in for a gap, and for the `sentinels`.
    """

    knots: list[float]
    scores: list[float]
    usual: float
    sentinels: list[float] = []

    @staticmethod
    def fit(column: np.ndarray) -> "Scale":
        """Keeps flags and sparse shares, standardises what is near normal, and gives the rest its normal quantiles."""
        values, counts = np.unique(column[~np.isnan(column)].astype(np.float64), return_counts=True)
        sentinels = _sentinels(values, counts)
        values, counts = (each[~np.isin(values, sentinels)] for each in (values, counts))
        shares = counts / counts.sum()
        mean = (shares * values).sum()
        if np.isin(values, (0, 1)).all() or (values[0] == 0 and values[-1] <= 1 and shares[0] > 0.5):
            return Scale(knots=[0, 1], scores=[0, 1], usual=mean, sentinels=sentinels)
        standard = (values - mean) / (np.sqrt((shares * (values - mean) ** 2).sum()) or 1)
        # Ties share their middle rank. The last digits would depend on the machine.
        normal = ndtri(shares.cumsum() - shares / 2).round(4)
        is_alike = (shares * standard * normal).sum() >= LEAST_CORRELATION * np.sqrt((shares * normal**2).sum())
        is_torn = len(values) > 3 and np.diff(values).max() > 0.75 * np.ptp(values)
        if is_alike and not is_torn and np.abs(standard).max() <= MOST_DEVIATIONS:
            kept, scores, usual = np.unique([0, len(values) - 1]), standard, mean
        else:
            kept = np.unique(normal.searchsorted(np.linspace(normal[0], normal[-1], KNOTS)))
            scores, usual = normal, values[shares.cumsum().searchsorted(0.5)]
        return Scale(knots=values[kept].tolist(), scores=scores[kept].tolist(), usual=usual, sentinels=sentinels)

    def apply(self, column: np.ndarray) -> np.ndarray:
        """Not np.interp, which some compilers round otherwise."""
        knots, scores = np.array(self.knots), np.array(self.scores)
        values = np.where(np.isin(column, self.sentinels) | np.isnan(column), self.usual, column.astype(np.float64))
        values = values.clip(knots[0], knots[-1])
        at, slopes = knots.searchsorted(values, "right") - 1, np.append(np.diff(scores) / np.diff(knots), 0)
        return scores[at] + slopes[at] * (values - knots[at])


def _sentinels(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """A repeated end that lies further from the other values than these do from each other, or the only negative."""
    if len(values) < 8:
        return []
    ends, is_far = values[[0, -1]], np.diff(values)[[0, -1]] > 2 * (values[-2] - values[1])
    is_far[0] |= values[0] == -1 and values[1] >= 0
    return ends[is_far & (counts[[0, -1]] > 1) & (ends != 0)].tolist()


class Scales(BaseModel):
    """A matrix's map. The `columns` that have no scale stay as they are, within the `bound`."""

    columns: dict[int, Scale]
    bound: float
    width: int

    @staticmethod
    def fit(matrix: Block) -> "Scales":
        """On float32. Words, embeddings and columns that are already standard need no scale."""
        low, peak, filled, deviation = _figures(matrix)
        stays = _are_words(low, peak, filled) | _are_embedded(peak, filled, deviation) | (peak == 0)
        columns: dict[int, Scale] = {}
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
        for index in np.flatnonzero(~stays).tolist():
            scale = Scale.fit(_dense(matrix[:, [index]]).ravel())
            is_standard = len(scale.knots) == 2 and 0.3 < deviation[index] < 3 and abs(scale.usual) < 3
            stays[index] = (is_standard or scale.knots == scale.scores) and not scale.sentinels
            columns |= {} if stays[index] else {index: scale}
        return Scales(columns=columns, bound=LEEWAY * float(peak[stays].max(initial=1)), width=len(peak))

    def apply(self, matrix: Any) -> Any:
        """A dense matrix gains a flag for each column that has sentinels. A sparse one keeps its zeros."""
        if isinstance(matrix, np.ndarray):
            scaled, flags = np.asarray(matrix).clip(-self.bound, self.bound), []
            for index, scale in self.columns.items():
                scaled[:, index] = scale.apply(column := np.array(matrix[:, index]))
                flags += [np.isin(column, scale.sentinels)] if scale.sentinels else []
            return np.column_stack([scaled, *flags]) if flags else scaled
        scaled = (matrix := matrix.tocsc()).copy()
        scaled.data = scaled.data.clip(-self.bound, self.bound)
        for index, scale in self.columns.items():
            entries = slice(*matrix.indptr[index : index + 2])
            scaled.data[entries] = scale.apply(matrix.data[entries]) - scale.apply(np.zeros(1))
        return scaled.tocsr()

    @property
    def flagged(self) -> list[int]:
        return [index for index, scale in self.columns.items() if scale.sentinels]


def _dense(block: Any) -> np.ndarray:
    return block.toarray() if scipy.sparse.issparse(block) else np.asarray(block)


def _figures(matrix: Block) -> tuple[np.ndarray, ...]:
    """Each column's least value, largest magnitude, share of values other than 0, and deviation."""
    low, high, sums = np.inf, -np.inf, np.zeros((3, matrix.shape[1]))
    pieces: Any = (
        (np.where(np.isnan(piece), 0, piece) for piece in row_pieces(matrix))
        if isinstance(matrix, np.ndarray)
        else [matrix]
    )
    for piece in pieces:
        low, high = np.minimum(low, _dense(piece.min(0)).ravel()), np.maximum(high, _dense(piece.max(0)).ravel())
        wide = piece.astype(np.float64)
        sums += [(piece != 0).sum(0), wide.sum(0), (wide * wide).sum(0)]
    filled, mean, square = sums / matrix.shape[0]
    return np.asarray(low), np.maximum(high, np.negative(low)), filled, np.sqrt((square - mean**2).clip(0))


def _are_words(low: np.ndarray, peak: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Many columns of small numbers that are mostly 0, and beside them the common words."""
    peaks = peak[(low == 0) & (filled > 0) & (filled < 0.5)]
    usual = np.quantile(peaks, 0.95) if len(peaks) >= FEWEST_WORDS else np.inf
    return (low == 0) & (peak <= 20 * usual) & (usual <= 30)


def _are_embedded(peak: np.ndarray, filled: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Many dense columns of like size and light tails. Some models leave a few dimensions at nearly 0."""
    if (is_dense := filled >= 0.5).sum() < FEWEST_DIMENSIONS:
        return np.zeros_like(is_dense)
    large, small = np.quantile(peak[is_dense], 0.75), np.quantile(deviation[is_dense], 0.25)
    fits = (peak <= 8 * large) & ((deviation > small / 30) | (peak < 1e-6))
    return is_dense & fits & (0.01 <= large <= 20 * min(small, 1))
