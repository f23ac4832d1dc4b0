"""The node types and relations of a typed graph."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

# Source type, name, target type, as DGL's canonical edge types.
Relation = tuple[str, str, str]


class Step(NamedTuple):
    """Along a relation, forwards or backwards, to the type `end`."""

    relation: Relation
    end: str


# From the classified type.
Metapath = tuple[Step, ...]


@dataclass(frozen=True)
class Schema:
    """A typed graph's types and relations.

    Each type has a stretch of the node ids, and each relation a stretch of the edge list, in the order given.

    Args:
        nodes: How many each type has. Only the first type is classified.
        relations: How many edges each has.
        widths: As a model gets it, the number of own columns of each type that has any.
    """

    nodes: dict[str, int]
    relations: dict[Relation, int]
    widths: dict[str, int] = field(default_factory=dict, compare=False)

    @staticmethod
    def of_one_type(nodes: int = 0, edges: int = 0, width: int | None = None) -> "Schema":
        """An untyped graph's."""
        return Schema({"nodes": nodes}, {("nodes", "to", "nodes"): edges}, {"nodes": width} if width else {})

    def end_of(self, path: Metapath) -> str:
        return path[-1].end if path else next(iter(self.nodes))

    @property
    def node_spans(self) -> dict[str, slice]:
        return _consecutive(self.nodes)

    @property
    def edge_spans(self) -> dict[Relation, slice]:
        return _consecutive(self.relations)

    @property
    def edge_relations(self) -> np.ndarray:
        """Each edge's place among the relations."""
        return np.arange(len(self.relations)).repeat(np.fromiter(self.relations.values(), np.int64))

    @property
    def arc_kinds(self) -> int:
        """Self-loops, and each relation forwards and backwards."""
        return 1 + 2 * len(self.relations)

    @property
    def names(self) -> list[Any]:
        """What a model's weights depend on, as plain data."""
        return [list(self.nodes), [list(relation) for relation in self.relations]]

    def types_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.cumsum(list(self.nodes.values())), nodes, side="right")

    def within_reach(self, names: Collection[str], steps: int) -> tuple[Relation, ...]:
        """Of the named relations, those that a walk of so many steps from a classified node can take."""
        types, reached = {next(iter(self.nodes))}, []
        for _ in range(min(steps, len(self.relations))):
            reached = [each for each in self.relations if each[1] in names and types & {each[0], each[2]}]
            types |= {end for source, _, target in reached for end in (source, target)}
        return tuple(reached)


def _consecutive(counts: dict[Any, int]) -> dict[Any, slice]:
    bounds = pairwise(accumulate(counts.values(), initial=0))
    return {key: slice(*ends) for key, ends in zip(counts, bounds, strict=True)}
