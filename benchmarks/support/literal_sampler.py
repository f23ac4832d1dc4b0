"""HGSampling step by step, with dictionaries: the baseline of sampler.py, and the tests' twin."""

from collections import defaultdict

import numpy as np

from farhop.data import Graph

Arc = tuple[int, int, int]


class LiteralSampler:
    def __init__(self, graph: Graph, depth: int, width: int) -> None:
        self._depth, self._width, schema = depth, width, graph.schema
        self._types = (
            schema.types_of(np.arange(graph.num_nodes)) if schema else np.zeros(graph.num_nodes, int)
        ).tolist()
        found: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for index, span in enumerate(schema.edge_spans.values() if schema else [slice(None)]):
            for source, target in graph.edges[span].tolist():
                if source != target or not schema:
                    found[target][2 * index + 1].add(source)
                    found[source][2 * index + 2 if schema else 1].add(target)
        self._neighbours = {node: {kind: list(each) for kind, each in found[node].items()} for node in found}

    def draw(self, targets: np.ndarray, random: np.random.Generator) -> tuple[list[int], list[Arc]]:
        """The chosen nodes, and each arc among them as its sender's position, its receiver's and its relation."""
        chosen = {node: position for position, node in enumerate(targets.tolist())}
        budgets: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        joining = list(chosen)
        for _ in range(self._depth):
            for node in joining:
                for others in self._neighbours.get(node, {}).values():
                    if len(others) > self._width:
                        others = [others[index] for index in random.choice(len(others), self._width, replace=False)]
                    for other in others:
                        if other not in chosen:
                            budgets[self._types[other]][other] += 1 / len(others)
            joining = []
            for budget in budgets.values():
                drawn = list(budget)
                if len(drawn) > self._width:
                    weights = np.array(list(budget.values())) ** 2
                    picks = random.choice(len(drawn), self._width, replace=False, p=weights / weights.sum())
                    drawn = [drawn[index] for index in picks]
                for node in drawn:
                    chosen[node] = len(chosen)
                    del budget[node]
                joining += drawn
        return list(chosen), [
            (chosen[other], position, kind)
            for node, position in chosen.items()
            for kind, others in self._neighbours.get(node, {}).items()
            for other in others
            if other in chosen and other != node
        ]
