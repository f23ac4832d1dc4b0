"""Numbers on the edges as features of their nodes."""

from dataclasses import dataclass

import numpy as np

from farhop.data.arrays import computed, fingerprint
from farhop.data.features.scales import LEEWAY
from farhop.data.graph import Graph, Sight


@dataclass(frozen=True, eq=False)
class EdgeValues:
    """Columns of shape (E,) by key, with NaN for a gap.

    Args:
        titles: Their names as the file spells them.
        kinds: A number for each edge's relation.
    """

    graph: Graph
    columns: dict[str, np.ndarray]
    titles: list[str]
    kinds: np.ndarray

    @property
    def attributes(self) -> np.ndarray:
        return np.nan_to_num(np.arcsinh(np.stack([*self.columns.values()], axis=1)))

    @property
    def names(self) -> list[str]:
        """Of the features' columns."""
        sides = ["edges"] if self.graph.undirected else ["incoming edges", "outgoing edges"]
        summarised = ["number", *(name for name in self.titles for _ in range(4))]
        return [f"{name} of {side}" for side in sides for name in summarised]

    def moments(self, sight: Sight | None) -> np.ndarray:
        """Shape (3, columns): the summaries' means, deviations and furthest reach, over the nodes in sight."""
        summaries = np.ma.masked_invalid(self._summaries(sight)[sight.nodes if sight else slice(None)])
        means, deviations = summaries.mean(axis=0).filled(0), summaries.std(axis=0).filled(0)
        furthest = np.ma.abs(summaries - means).max(axis=0).filled(0)
        # A constant column varies by rounding alone.
        return np.stack([means, np.where(deviations > 1e-12 * np.abs(means), deviations, 1), furthest])

    def features(self, moments: np.ndarray, sight: Sight | None = None) -> np.ndarray:
        """A row for every node, from the edges in sight. A node without values gets the means."""
        bound = LEEWAY * moments[2] if len(moments) > 2 else np.inf
        rows = np.nan_to_num((self._summaries(sight) - moments[0]).clip(-bound, bound) / moments[1]).astype(np.float32)
        seen = sight and [fingerprint(sight.nodes), sight.before]
        return computed(rows, self.graph.key, *map(fingerprint, self.columns.values()), seen)

    def _summaries(self, sight: Sight | None) -> np.ndarray:
        """The number of edges, and each column's sum, mean, least and greatest value. On a directed graph, those of
        the edges that a node receives and sends stand apart. asinh tames amounts as a logarithm would, at any sign."""
        rows = np.flatnonzero(sight.edges_of(self.graph)) if sight else np.arange(self.graph.num_edges)
        (sources, targets), nodes = self.graph.edges[rows].T, self.graph.num_nodes
        sides = [(targets, rows), (sources, rows)]
        if self.graph.undirected:
            sides = [(np.r_[targets, sources], np.r_[rows, rows])]
        summaries: list[np.ndarray] = []
        for ends, edges in sides:
            summaries.append(np.bincount(ends, minlength=nodes).astype(np.float64))
            for column in self.columns.values():
                is_known = ~np.isnan(column[edges])
                at, values = ends[is_known], column[edges[is_known]]
                sums, counts = np.bincount(at, values, nodes), np.bincount(at, minlength=nodes)
                least, greatest = np.full((2, nodes), np.nan)
                np.fmin.at(least, at, values)
                np.fmax.at(greatest, at, values)
                summaries += [sums, sums / np.where(counts > 0, counts, np.nan), least, greatest]
        return np.arcsinh(np.stack(summaries, axis=1))
