"""Why one node got its answer: how far that moves without each of its columns and neighbours. Any model will do."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from farhop.data.change import Change, Rows
from farhop.data.sparse_features import SparseFeatures
from farhop.data.typed_features import TypedFeatures
from farhop.runner.core.problem import Scores
from farhop.runner.explain.picture import COLOURS, PAGE_WIDTH, Picture, for_a_file, shortened
from farhop.runner.inference.served_run import ServedRun
from farhop.runner.storage.predictions import as_text

KINDS = OWN, THEIRS, NEIGHBOUR = "own column", "neighbours' column", "neighbour"
# Of each kind. Where there are more, halves are tried, and the one that matters most is halved again.
MOST_TRIES = 64
MOST_NODES, MOST_DRAWN = 20_000, 15
COLUMNS = ["kind", "name", "effect", "without"]


def reasons(served: ServedRun, node: int) -> pd.DataFrame:
    """The largest effects first. `attrs` has the `answer`, as classes' numbers or a number, and its `value`."""
    ((answering, asked),) = served.shares(torch.tensor([node]))
    applied = (model := answering.model).applied
    graph, dataset = applied.problem_as_read.graph, applied.transformed
    scores_after, unchanged = partial(model.scores, nodes=asked, most_nodes=MOST_NODES), Change.none(graph)
    targets, answer = (own := scores_after(unchanged)).targets, own.targets.classes(own.logits)[0]
    usual, found = _support(own, answer), list[tuple[str, Any, float, float]]()

    def search(kind: str, names: list[Any], change_of: Callable[[np.ndarray], Change]) -> None:
        effects = _largest(len(names), lambda places: usual - _support(scores_after(change_of(places)), answer))
        found.extend((kind, names[place], effect, usual - effect) for place, effect in effects)

    others = np.setdiff1d(model.neighbours.select(np.array([node])).sources, node)
    for kind, nodes in [(OWN, np.array([node])), (THEIRS, others)]:
        for columns in _Columns.of(dataset, applied.problem_as_read.features, nodes):
            search(kind, columns.names, lambda places, each=columns: replace(unchanged, rows=[each.without(places)]))  # type: ignore[misc]
    at_node = np.flatnonzero((graph.edges == node).any(axis=1))
    far_ends = np.asarray(graph.edges[at_node]).sum(axis=1, dtype=np.int64) - node
    names = [dataset.id_of(each) for each in others]
    search(NEIGHBOUR, names, lambda places: replace(unchanged, dropped=at_node[np.isin(far_ends, others[places])]))

    table = pd.DataFrame(sorted(found, key=lambda row: -abs(row[2])), columns=COLUMNS).astype({"name": object})
    shown = np.asarray if targets.is_number else lambda odds: torch.tensor(odds).sigmoid().numpy()
    table = table.assign(without=shown(table["without"].to_numpy(float)))
    table.attrs = {"answer": answer.nonzero().flatten().tolist() if targets.multilabel else answer.item()}
    table.attrs |= {"value": float(shown(usual)), "unit": "the target's units" if targets.is_number else "log-odds"}
    return table


def _support(scores: Scores, answer: torch.Tensor) -> float:
    """A number itself, or the log-odds of the answer: of several labels, the mean over their yes and no."""
    logits = scores.logits[0].double()
    if scores.targets.is_number:
        return float(scores.targets.classes(scores.logits))
    if scores.targets.multilabel:
        return float(torch.where(answer > 0, logits, -logits).mean())
    return float(logits[answer] - logits[torch.arange(len(logits)) != answer].logsumexp(dim=0))


def _largest(count: int, effect_of: Callable[[np.ndarray], float]) -> Iterator[tuple[int, float]]:
    """Places and their effects."""
    groups = np.array_split(np.arange(count), count if count <= MOST_TRIES else 8) if count else []
    waiting: list[tuple[float, int, np.ndarray]] = []
    for _ in range(MOST_TRIES):
        if not groups and waiting:
            groups = np.array_split(heapq.heappop(waiting)[2], 2)
        if not groups:
            return
        effect = effect_of(group := groups.pop())
        if len(group) == 1:
            yield int(group[0]), effect
        else:
            heapq.heappush(waiting, (-abs(effect), group[0], group))


class _Columns:
    """Those of some nodes of one type that differ from the usual value. The columns of one name go together."""

    def __init__(self, nodes: np.ndarray, rows: np.ndarray, usual: np.ndarray, names: list[str]) -> None:
        self._nodes, self._rows, self._usual = nodes, rows, usual
        self._groups, distinct = pd.factorize(np.array(names, object))
        self._unusual = np.unique(self._groups[(rows != usual).any(axis=0)])
        self.names = list(distinct[self._unusual])

    @staticmethod
    def of(dataset: Any, features: Any, nodes: np.ndarray) -> Iterator["_Columns"]:
        """The usual value is the column's mean, or zero among mostly zeros."""
        if isinstance(features, TypedFeatures):
            spans, given = dataset.graph.schema.node_spans, list(dataset.feature_names or ())
            names = given if len(given) == sum(features.widths) else None
            parts = [(spans[name], each, f"{name}: ") for name, each in features.by_type.items()]
        else:
            names, parts = dataset.column_names, [] if features is None else [(slice(0, len(features)), features, "")]
        start = 0
        for span, matrix, prefix in parts:
            own, width = nodes[(span.start <= nodes) & (nodes < span.stop)], matrix.shape[1]
            called = names[start : (start := start + width)] if names else [f"feature {n}" for n in range(width)]
            if len(own):
                usual = np.zeros(width, np.float32) if isinstance(matrix, SparseFeatures) else matrix.mean(axis=0)
                rows = np.asarray(matrix[own - span.start])
                yield _Columns(own, rows, np.asarray(usual), [prefix + each for each in called])

    def without(self, places: np.ndarray) -> Rows:
        return Rows(self._nodes, np.where(np.isin(self._groups, self._unusual[places]), self._usual, self._rows))


def draw(table: pd.DataFrame, node: Any, classes: list[Any]) -> Picture:
    answer, value, unit = (table.attrs[key] for key in ("answer", "value", "unit"))
    if isinstance(answer, float):
        title = f"Why node {node} gets {answer:.4g}"
    else:
        named = ", ".join(str(classes[each]) for each in np.atleast_1d(answer).astype(int))
        title = f"Why node {node} gets {named or 'no label'} ({value:.0%})"
    shown = table.head(MOST_DRAWN)
    figure = Figure((PAGE_WIDTH, 1.3 + 0.22 * len(shown)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(shown))
    for kind, colour in zip(KINDS, COLOURS, strict=False):
        if (is_of_kind := shown["kind"] == kind).any():
            axes.barh(rows[is_of_kind], shown["effect"][is_of_kind], 0.7, color=colour, label=kind.capitalize())
    axes.set_yticks(rows, [shortened(str(name)) for name in shown["name"]], parse_math=False)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"What it adds to the answer, in {unit}")
    axes.axvline(0, color="black", linewidth=0.6)
    figure.suptitle(title, parse_math=False)
    if len(shown):
        figure.legend(loc="outside lower right", ncols=len(KINDS))
    written = table.assign(name=[as_text(str(name)) for name in table["name"]])
    facts = {"node": node, "value": value, "unit": unit}
    return Picture(f"reasons_node{for_a_file(str(node))}", title, figure, written, shown, facts)
