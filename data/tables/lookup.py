"""Finding millions of texts among a million. A join would compare the texts, and wait for memory at each one."""

import numpy as np
import polars as pl

from farhop.data.arrays import spans

AT_ONCE = 2**16


class Lookup:
    """Finds texts' positions.

    Texts are compared by 64-bit hashes. Among a million, an unknown one passes for a known one once in 10^13.
    """

    def __init__(self, known: pl.Series) -> None:
        self._seed, distinct = 0, known.n_unique()
        while (hashes := known.hash(self._seed)).n_unique() < distinct:
            self._seed += 1
        self._order = hashes.arg_sort().to_numpy().astype(np.int32)
        # The last entry ends every search.
        self._sorted = np.append(hashes.to_numpy()[self._order], np.uint64(2**64 - 1))
        self._order = np.append(self._order, np.int32(-1))
        # The leading bits of a hash say where its search starts.
        bits = len(known).bit_length() + 1
        self._shift = np.uint64(64 - bits)
        counts = np.bincount((self._sorted[:-1] >> self._shift).astype(np.int64), minlength=2**bits)
        self._starts = (counts.cumsum() - counts).astype(np.int32)

    def positions(self, wanted: pl.Series) -> np.ndarray:
        """-1 for a text that is not known."""
        hashes, found = wanted.hash(self._seed).to_numpy(), np.empty(len(wanted), np.int32)
        for span in spans(len(hashes), AT_ONCE):
            piece = hashes[span]
            places = self._starts.take((piece >> self._shift).view(np.int64))
            behind = np.flatnonzero(self._sorted.take(places) < piece)
            while len(behind):
                places[behind] += 1
                behind = behind[self._sorted.take(places[behind]) < piece[behind]]
            found[span] = np.where(self._sorted.take(places) == piece, self._order.take(places), -1)
        return found
