"""A finished run that stays open on a graph, with both its models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import fingerprint, key_of
from farhop.data.features.structural import STRUCTURAL
from farhop.data.loaders.kept_graph import Growth, KeptGraph
from farhop.runner.core.problem import Scores
from farhop.runner.inference.applied_run import AppliedRun, answers
from farhop.runner.inference.conformal import surprises
from farhop.runner.inference.loaded_model import LoadedModel
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.runs.spec import Spec


def kept_graph(spec: Spec, dataset: Dataset) -> KeptGraph:
    source, is_structural = spec.source, spec.config["dataset"].get("features") == STRUCTURAL
    workspace = spec.settings.workspace()
    return KeptGraph(dataset, workspace, source.tables(), is_structural, source.appended)


@dataclass(frozen=True, eq=False)
class ServedRun:
    """Its model is loaded when it is first needed.

    Args:
        section: The config of the graph's dataset.
        final: Its final model, which after an inductive split encodes the graph in its own way.
    """

    run: TrainedRun
    section: dict[str, Any]
    graph: KeptGraph
    final: "ServedRun | None" = None

    @property
    def graphs(self) -> list[KeptGraph]:
        return [self.graph, *([self.final.graph] if self.final else [])]

    def applied(self, run: TrainedRun, repeats: bool = True) -> AppliedRun:
        graph = self.final.graph if self.final and run is self.final.run else self.graph
        return AppliedRun(run, Spec.parse(run.config | {"dataset": self.section}), graph.dataset, repeats)

    @cached_property
    def model(self) -> LoadedModel:
        if not self.run.inputs:
            raise FarhopError(f"The run in {self.run.folder.path} is too old for this. Repeat it with rerun=true.")
        return LoadedModel(self.applied(self.run, repeats=False))

    @cached_property
    def scored(self) -> Scores:
        """The whole graph's, by the model that never saw the test labels."""
        return self.applied(self.run).scores()

    @cached_property
    def answers(self) -> Scores:
        return answers(self.run, self.applied, vars(self).get("scored"))[1] if self.final else self.scored

    def test_surprises(self) -> Tensor:
        """On the run's own graph. Validation has chosen the model, so only the test nodes are new to it."""
        tested, scores = (applied := self.applied(self.run)).tested, vars(self).setdefault("scored", applied.scores())
        labels = torch.from_numpy(np.array(tested.labels[tested.test]))
        return surprises(scores.only(torch.from_numpy(tested.test)), labels)

    def on(self, graphs: Mapping[KeptGraph, KeptGraph]) -> "ServedRun":
        """With others in place of its own."""
        return replace(self, graph=graphs[self.graph], final=self.final and self.final.on(graphs))

    def shares(self, nodes: Tensor) -> list[tuple["ServedRun", Tensor]]:
        """Which model answers for which. As in `answers`, the final one leaves the nodes whose labels it has learnt."""
        if not self.final:
            return [(self, nodes)]
        is_known = torch.isin(nodes, self.final.model.applied.stored_labels)
        return [(each, own) for each, own in [(self.final, nodes[~is_known]), (self, nodes[is_known])] if len(own)]

    def after(self, growths: Mapping[KeptGraph, Growth], is_final: bool) -> Scores:
        """Of the nodes that are asked for."""
        nodes = torch.from_numpy(growths[self.graph].asked).sort().values
        if self.graph.has_edge_features or not ((is_final and self.final) or self).model.takes_further_nodes:
            whole = self.on(grown({graph: growths[graph] for graph in self.graphs}))
            return (whole.answers if is_final else whole.scored).only(nodes)
        shares = self.shares(nodes) if is_final else [(self, nodes)]
        return Scores.joined([each.model.scores(growths[each.graph].change, own) for each, own in shares])


def grown(growths: Mapping[KeptGraph, Growth]) -> dict[KeptGraph, KeptGraph]:
    return {graph: replace(graph, dataset=graph.grown(growth)) for graph, growth in growths.items()}


def graphs_of(served: Sequence[ServedRun]) -> list[KeptGraph]:
    return list(dict.fromkeys(graph for each in served for graph in each.graphs))


def serve(runs: Sequence[TrainedRun], sections: Sequence[dict[str, Any]], copies: bool = False) -> Iterator[ServedRun]:
    """Each on the dataset of its section. With `copies`, a caller's later writes to its arrays change nothing."""
    # The seeds of one configuration read their files alike.
    last: dict[str, KeptGraph] = {}

    def served(run: TrainedRun, section: dict[str, Any]) -> ServedRun:
        encoding = run.encoding and [run.encoding.text, *map(fingerprint, run.encoding.arrays.values())]
        if (reading := key_of(section, encoding)) not in last:
            last.clear()
            spec = Spec.parse(run.config | {"dataset": section})
            dataset = spec.source.load(spec.settings.workspace(), run.encoding)
            if copies and not spec.source.tables():
                features = dataset.features.copy() if type(dataset.features) is np.ndarray else dataset.features
                graph = dataset.graph.only(np.arange(dataset.graph.num_edges))
                dataset = dataset.unchecked(graph=graph, features=features, labels=np.array(dataset.labels))
            last[reading] = kept_graph(spec, dataset)
        return ServedRun(run, section, last[reading], served(run.final, section) if run.final else None)

    return map(served, runs, sections)


def added_to(
    served: Sequence[ServedRun], sources: Sequence[Any], is_final: bool = True
) -> tuple[Scores, list[str], dict[KeptGraph, Growth]]:
    """The mean answer for further nodes, edges and features, its nodes' ids, and what each graph would gain.

    The scores are in the order of the given rows, and numbered so. Those of the scored model are the first run's alone.
    """
    growths = {graph: graph.growth(*sources) for graph in graphs_of(served)}
    if not len(asked := (first := growths[served[0].graph]).asked):
        raise FarhopError(
            "None of the given rows or edges has a node to classify. Add the rows that you want answered."
        )
    scores = Scores.mean_of(each.after(growths, is_final) for each in served[: None if is_final else 1])
    return Scores(torch.arange(len(asked)), scores.of(torch.from_numpy(asked)), scores.targets), first.ids, growths
