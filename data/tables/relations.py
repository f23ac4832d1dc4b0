"""From the edges of one or several tables to one graph, which has types if there is more than one of anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from farhop.data.arrays import text_keys
from farhop.data.features.edge_summaries import EdgeValues
from farhop.data.graph import LARGEST, Graph
from farhop.data.schema import Relation, Schema
from farhop.data.tables.encoding import EdgeReading

# Such an edge is visible as soon as both its ends are.
UNDATED = -LARGEST


@dataclass(frozen=True)
class Edges:
    """One table's, between its types' own row numbers.

    Args:
        kinds: Each edge's place in `reading.edge_types`. Without them, all are of the relation `name`.
        values: By their columns' keys, and as the file spells those.
    """

    name: str
    reading: EdgeReading
    pairs: np.ndarray
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    kinds: np.ndarray | None = None
    values: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    @property
    def is_within_a_type(self) -> bool:
        return len(set(self.reading.end_types)) == 1

    @property
    def kind_keys(self) -> np.ndarray:
        """A number for each of its relations, which is the same in every graph."""
        source, target = self.reading.end_types
        return text_keys([f"{source}/{name}/{target}" for name in self.reading.edge_types or [self.name]])

    @property
    def edge_kinds(self) -> np.ndarray:
        return self.kind_keys.repeat(len(self.pairs)) if self.kinds is None else self.kind_keys[self.kinds]


def graphs_of(
    sizes: Mapping[str, int], tables: Sequence[Edges], usual_weight: float | None = None
) -> tuple[Graph, Graph, EdgeValues | None]:
    """The graph to learn on, each of its edges once and without a type, and the numbers on those."""

    def joined(columns: Sequence[np.ndarray | None], gap: float) -> np.ndarray | None:
        parts = (np.full(len(t.pairs), gap) if each is None else each for t, each in zip(tables, columns, strict=True))
        return np.concatenate(list(parts)) if any(each is not None for each in columns) else None

    spans, weights = Schema(dict(sizes), {}).node_spans, [each.weights for each in tables if each.weights is not None]
    if usual_weight is None and weights:
        usual_weight = np.concatenate(weights).mean()
    weighed = [
        np.full(len(each.pairs), usual_weight) if each.weights is None and usual_weight is not None else each.weights
        for each in tables
    ]
    starts = [np.array([spans[end].start for end in each.reading.end_types], np.int32) for each in tables]
    plain = Graph(
        np.concatenate([each.pairs + start for each, start in zip(tables, starts, strict=True)]),
        sum(sizes.values()),
        undirected=not any(each.reading.directed and each.is_within_a_type for each in tables),
        weights=joined(weighed, 1),
        times=joined([each.times for each in tables], UNDATED),
    )
    columns, titles = {}, []
    for table in tables:
        for (key, title), column in table.values.items():
            prefix = f"{table.name}." if sum(bool(each.values) for each in tables) > 1 else ""
            columns[prefix + key] = np.asarray(joined([column if each is table else None for each in tables], np.nan))
            titles.append(prefix + title)
    is_plain = len(sizes) == len(tables) == 1 and tables[0].kinds is None
    values = EdgeValues(plain, columns, titles, np.concatenate([t.edge_kinds for t in tables])) if columns else None
    return plain if is_plain else typed_graph(sizes, tables, plain), plain, values


def typed_graph(sizes: Mapping[str, int], tables: Sequence[Edges], plain: Graph) -> Graph:
    """A relation tells its two ends apart, so it gets an undirected edge both ways."""
    numbers: dict[Relation, int] = {}
    codes, is_mirrored = [], []
    for each in tables:
        (source, target), names = each.reading.end_types, each.reading.edge_types or [each.name]
        own = np.array([numbers.setdefault((source, name, target), len(numbers)) for name in names], np.uint16)
        codes.append(own.repeat(len(each.pairs)) if each.kinds is None else own[each.kinds])
        is_mirrored.append(np.full(len(each.pairs), each.is_within_a_type and not each.reading.directed))
    pairs, again = np.concatenate([each.pairs for each in tables]), np.flatnonzero(np.concatenate(is_mirrored))
    rows = np.r_[np.arange(len(pairs)), again]
    order = (kinds := np.concatenate(codes)[rows]).argsort(kind="stable")
    groups = np.split(np.r_[pairs, pairs[again, ::-1]][order], np.bincount(kinds, minlength=len(numbers)).cumsum()[:-1])
    weights, times = (None if each is None else each[rows[order]] for each in (plain.weights, plain.times))
    return replace(Graph.typed(sizes, dict(zip(numbers, groups, strict=True))), weights=weights, times=times)
