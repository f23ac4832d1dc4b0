"""NARS's inputs (Yu et al. 2020): the hops of the features over each of several subsets of the relations."""

from collections.abc import Sequence

import numpy as np

from farhop.data.graph import Graph, PartialGraph
from farhop.data.propagation.feature_hops import FeatureHops
from farhop.data.propagation.operators import Operator
from farhop.data.propagation.propagator import Propagator
from farhop.data.schema import Relation
from farhop.data.workspace import Workspace


class SubsetHops:
    """Feature hops over each subset of the relations.

    A hop depends only on the relations within its reach, so many are equal. Each of those is stored once.

    Args:
        subsets: The names of each one's relations.
        rows: The classified nodes whose rows are kept.

    Attributes:
        propagators: One for each subset. Subsets that are equal in effect share theirs.
    """

    def __init__(
        self,
        graph: Graph,
        subsets: Sequence[Sequence[str]],
        operator: Operator,
        depth: int,
        features: np.ndarray,
        rows: np.ndarray,
        workspace: Workspace,
    ) -> None:
        def reach(subset: Sequence[str], hop: int) -> tuple[Relation, ...]:
            assert graph.schema
            # An operator that divides by the sender's degree sees one step further.
            return graph.schema.within_reach(subset, hop + 1 if hop and operator.exponent else hop)

        owners: dict[tuple[int, tuple[Relation, ...]], tuple[Relation, ...]] = {}
        self._layout = [
            (owners.setdefault((hop, reach(subset, hop)), reach(subset, depth)), hop)
            for hop in range(depth + 1)
            for subset in subsets
        ]
        propagators = {
            relations: Propagator(PartialGraph(graph, relations), operator, workspace, depth * features.shape[1])
            for relations in (reach(subset, depth) for subset in subsets)
        }
        self.propagators = [propagators[reach(subset, depth)] for subset in subsets]
        self._owned = {
            relations: sorted({hop for owner, hop in self._layout if owner == relations}) for relations in propagators
        }
        self._families = {
            relations: FeatureHops(propagators[relations], features, rows, only=hops)
            for relations, hops in self._owned.items()
        }

    def up_to(self, depth: int) -> list[np.ndarray]:
        """Hop 0 of every subset, then hop 1, and so on. Equal ones are the same array."""
        stored = {
            (relations, hop): matrix
            for relations, family in self._families.items()
            for hop, matrix in zip(self._owned[relations], family.up_to(depth), strict=True)
        }
        return [stored[place] for place in self._layout]

    def disk_bytes(self, depth: int) -> int:
        """The subsets are propagated in turn, so only one has frontiers on disk at a time."""
        families = self._families.values()
        frontiers = [family.frontier_bytes(depth) for family in families]
        return sum(family.disk_bytes(depth) for family in families) - sum(frontiers) + max(frontiers)
