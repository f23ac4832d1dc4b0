"""A model that stays on its graph, and predicts a few nodes of a changed one from what they depend on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from farhop.data.change import Change
from farhop.data.graph import Sight
from farhop.data.memory_cache import MemoryCache
from farhop.data.progress import relayed
from farhop.data.propagation.adjacency import Adjacency, build_adjacency
from farhop.data.propagation.changed_hops import Surroundings, rings
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.operators import operator_named
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.inference.applied_run import AppliedRun
from farhop.runner.select.blend import as_member, mixed
from farhop.runner.views import new_view
from farhop.runner.views.hops import HopView

# The hops of fewer features stay in memory. Others pass through the cache.
IN_MEMORY_BELOW_BYTES = 2**25


@dataclass(frozen=True)
class Part:
    """Some sorted nodes of the graph, the places of the edges among them, and the model's inputs there."""

    nodes: np.ndarray
    edges: np.ndarray
    problem: Problem
    pseudo_labels: Labels | None


class LoadedModel:
    """`applied` was built with `repeats=False`."""

    def __init__(self, applied: AppliedRun) -> None:
        self.applied, self._problem = applied, applied.problem_as_read
        self._members = [(LoadedModel(member), weights) for member, weights in applied.members()]
        self._last: dict[tuple[bytes, int | None], Part | None] = {}

    @property
    def takes_further_nodes(self) -> bool:
        """Other models need what only the whole grown dataset gives, or refuse it."""
        problem, spec = self._problem, self.applied.spec
        is_plain = not (problem.graph.schema or spec.transforms.steps or spec.has_node_weights)
        return is_plain and problem.times is None and all(each.takes_further_nodes for each, _ in self._members)

    @cached_property
    def neighbours(self) -> Adjacency:
        problem = self._problem
        return build_adjacency(problem.graph.weighted("none"), operator_named("da").structure, problem.workspace)

    def scores(self, change: Change, nodes: Tensor, most_nodes: int | None = None) -> Scores:
        """Of sorted `nodes` after the change. With `most_nodes`, a model that reads more gets only the nearest."""
        with relayed(lambda _: None):  # What is said of a part of the graph would only mislead.
            return self._scores(change, nodes, most_nodes)

    def _scores(self, change: Change, nodes: Tensor, most_nodes: int | None) -> Scores:
        applied, targets = self.applied, self._problem.targets
        if self._members:
            wanted = torch.arange(change.added.num_classified) if applied.tricks else nodes
            found = ((each.scores(change, wanted, most_nodes), weights) for each, weights in self._members)
            scores = mixed(((as_member(each, wanted, targets), weights) for each, weights in found), None)
            return applied.finished(scores, self._changed(self._problem, change) if applied.tricks else None).only(
                nodes
            )
        is_local = self._is_local(nodes)
        if is_local and isinstance(view := applied.view, HopView) and view.follows_changes:
            return applied.finished(Scores(nodes, self._from_old_hops(view, change, nodes), targets))
        radius = applied.view.radius if is_local else None
        if part := self._part(np.union1d(nodes.numpy(), change.ends), radius, most_nodes):
            members = np.r_[part.nodes, np.arange(self._problem.graph.num_nodes, change.added.num_nodes)]
            problem = self._changed(part.problem, change.within(members, part.edges, part.problem.graph))
            scores = self._on(problem, part.pseudo_labels, torch.from_numpy(members.searchsorted(nodes.numpy())))
            return replace(scores, nodes=nodes)
        return self._on(self._changed(self._problem, change), applied.pseudo_labels, nodes)

    def _is_local(self, nodes: Tensor) -> bool:
        """Post-processing spreads without end, and a labelled node's fold depends on all the labels."""
        problem, applied = self._problem, self.applied
        known = [problem.train, *([applied.pseudo_labels.nodes] if applied.pseudo_labels else [])]
        is_folded = applied.view.uses_labels and any(torch.isin(each, nodes).any() for each in known)
        # A node that hears nobody weighs its self-loop by the whole graph's mean.
        has_mean_weight = problem.weighted_graph.weights is not None and problem.direction != "undirected"
        return not (applied.tricks or is_folded or has_mean_weight or problem.graph.schema)

    def _from_old_hops(self, view: HopView, change: Change, nodes: Tensor) -> Tensor:
        problem = self._problem
        change = replace(change, added=change.added.weighted(problem.edge_weights))
        around = Surroundings(problem.weighted_graph, self.neighbours, change, nodes.numpy(), view.depth)
        assert view.problem.features is not None
        features, passing = around.centre_of(view.problem.features), replace(problem.workspace, cache=MemoryCache())
        for rows in change.rows:
            read = self.applied.prepared(replace(problem, features=rows.values, workspace=passing))
            features[around.places[rows.nodes]] = read.features
        return view.logits_after(self.applied.model, around, features, nodes, self.applied.pseudo_labels)

    def _part(self, seeds: np.ndarray, radius: int | None, most_nodes: int | None) -> Part | None:
        """None for the whole graph. An explanation asks for the same one many times."""
        graph = self._problem.graph
        if radius is None and (graph.num_nodes <= (most_nodes or np.inf) or self.applied.spec.has_node_weights):
            return None
        if (key := (seeds.tobytes(), radius)) not in self._last:
            # A further node without edges needs no other, and a graph needs one.
            seeds = seeds[seeds < graph.num_nodes] if seeds[0] < graph.num_nodes else np.zeros(1, np.int64)
            nodes = np.sort(np.concatenate([seeds, *self._within(seeds, radius, most_nodes)]))
            self._last = {key: self._cut(nodes) if len(nodes) < graph.num_nodes else None}
        return self._last[key]

    def _within(self, seeds: np.ndarray, radius: int | None, most_nodes: int | None) -> Iterator[np.ndarray]:
        count = len(seeds)
        for distance, ring in enumerate(rings(self.neighbours, seeds), 1):
            count += len(ring)
            if not len(ring) or distance > (radius or np.inf) or (distance > 1 and count > (most_nodes or np.inf)):
                return
            yield ring

    def _cut(self, nodes: np.ndarray) -> Part:
        problem, labels, ids = self._problem, self.applied.pseudo_labels, torch.from_numpy(nodes)
        passing = replace(problem.workspace, cache=MemoryCache())
        part = replace(problem, visible=(ids,), cut_offs=(np.inf,), workspace=passing).in_sight(0)
        part = replace(part, train_classes=problem.train_classes[torch.isin(problem.train, ids)])
        if labels:
            is_inside = torch.isin(labels.nodes, ids)
            labels = Labels(torch.searchsorted(ids, labels.nodes[is_inside]), labels.rows[is_inside])
        return Part(nodes, np.flatnonzero(Sight(nodes).edges_of(problem.graph)), part, labels)

    def _changed(self, problem: Problem, change: Change) -> Problem:
        features, workspace = change.features(problem.features, graph := change.graph(problem.graph)), problem.workspace
        is_small = 4 * graph.num_nodes * problem.num_classes + getattr(features, "nbytes", 0) < IN_MEMORY_BELOW_BYTES
        further = torch.arange(problem.graph.num_nodes, graph.num_nodes)
        return replace(
            problem,
            graph=graph,
            features=features,
            held_out=torch.cat([problem.held_out, further]),
            workspace=replace(workspace, cache=MemoryCache()) if is_small else self._problem.workspace,
        )

    def _on(self, problem: Problem, pseudo_labels: Labels | None, nodes: Tensor) -> Scores:
        applied = self.applied
        wanted = torch.arange(problem.graph.num_classified) if applied.tricks else nodes
        view = new_view(applied.model, applied.prepared(problem), replace(applied.view.workload, nodes=wanted))
        view.prepare_once()
        if pseudo_labels:
            view.use_pseudo_labels(pseudo_labels)
        return applied.finished(view.predict(applied.model, wanted), view.problem).only(nodes)
