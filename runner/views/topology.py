"""The arcs that a message-passing model reads, and the types and dates that it finds on its DGL graph."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from farhop.data.graph import Direction, Graph
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.typed_adjacency import typed_adjacency, typed_entry
from farhop.data.workspace import Workspace
from farhop.models.graphs import derived, forget_derived
from farhop.models.inputs import (
    DIRECTION,
    EDGE_ATTRIBUTES,
    NODE_TYPE,
    RELATION,
    TIME,
    WEIGHT,
    GraphInputs,
    ModuleInputs,
)
from farhop.models.parts import parts_of
from farhop.runner.core.problem import Problem
from farhop.runner.views.base import ways_of


class Topology:
    """A graph's index as one message-passing model reads it."""

    def __init__(
        self,
        inputs: GraphInputs,
        graph: Graph,
        times: np.ndarray | None,
        workspace: Workspace,
        direction: Direction = "undirected",
    ) -> None:
        self._inputs, self._graph, self._given_times, self._workspace = inputs, graph, times, workspace
        operator, self._direction = operator_named("gcn" if inputs.self_loops else "dad"), direction
        self._ways = [Propagator(graph, operator.along(way), workspace) for way in ways_of(direction)]
        self._by_relation = inputs.typed and graph.schema is not None
        self.most_arcs = sum(way.operator.structure.most_arcs(graph) for way in self._ways)

    @staticmethod
    def of(inputs: GraphInputs, problem: Problem) -> "Topology":
        return Topology(inputs, problem.weighted_graph, problem.times, problem.workspace, problem.direction)

    @cached_property
    def adjacency(self) -> Adjacency:
        if self._direction == "both":
            return Adjacency.of_both(*(way.adjacency for way in self._ways))
        if not self._by_relation:
            return self._ways[0].adjacency
        typed = typed_adjacency(self._graph, self._workspace)
        return typed if self._inputs.self_loops else typed.keep(typed.sources != typed.targets())

    def disk_bytes(self) -> int:
        if not self._by_relation:
            return sum(way.index_bytes() for way in self._ways)
        is_cached = self._workspace.cache.has(typed_entry(self._graph))
        return 0 if is_cached else 8 * (self.most_arcs + self._graph.num_nodes)

    def mark(
        self, graph: Any, nodes: np.ndarray, relations: np.ndarray | None, weights: np.ndarray | None = None
    ) -> None:
        """`nodes` are the ids of the graph's sources. Without `relations`, an arc is a self-loop or of one kind."""
        schema = self._graph.schema
        if self._inputs.typed:
            graph.srcdata[NODE_TYPE] = _long(schema.types_of(nodes) if schema else np.zeros(len(nodes)))
            graph.edata[RELATION] = torch.ne(*graph.edges()) * (1 if relations is None else _long(relations))
        elif relations is not None and self._direction == "both":
            graph.edata[DIRECTION] = torch.tensor(relations)
        if weights is not None:
            graph.edata[WEIGHT] = torch.tensor(weights)
        if getattr(self._inputs, "attributes", False) and self._graph.attributes is not None:
            graph.edata[EDGE_ATTRIBUTES] = self._attributes_of(*(nodes[ends.numpy()] for ends in graph.edges()))
        if self._inputs.timed:
            graph.srcdata[TIME] = torch.from_numpy(self._times[nodes])

    @cached_property
    def degrees(self) -> Tensor:
        """What a block's sums are normalised by: shape (N,), or with a direction (N, 2) for what a node receives and
        sends, or (N, 2, 2) with these two for each direction."""
        if self._direction == "undirected":
            return torch.from_numpy(self.adjacency.in_weights())
        pairs = [np.stack([way.adjacency.in_weights(), way.adjacency.out_weights()], axis=1) for way in self._ways]
        return torch.from_numpy(np.stack(pairs, axis=1) if self._direction == "both" else pairs[0]).float()

    def _attributes_of(self, senders: np.ndarray, receivers: np.ndarray) -> Tensor:
        """Those of an arc's own edge, or else of its reverse. An added loop has zeros."""
        pairs, means = self._attributes
        rows = np.zeros((len(senders), means.shape[1]), np.float32)
        for sources, targets in [(receivers, senders), (senders, receivers)] if len(pairs) else ():
            wanted = sources.astype(np.int64) << 32 | targets
            places = pairs.searchsorted(wanted).clip(max=len(pairs) - 1)
            found = pairs[places] == wanted
            rows[found] = means[places[found]]
        return torch.from_numpy(rows)

    @cached_property
    def _attributes(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct edges, sorted, and the mean over each one's repeats."""
        sources, targets = self._graph.edges.astype(np.int64).T
        pairs, pair, counts = np.unique(sources << 32 | targets, return_inverse=True, return_counts=True)
        sums = np.stack([np.bincount(pair, column) for column in np.asarray(self._graph.attributes).T], axis=1)
        return pairs, (sums / counts[:, None]).astype(np.float32)

    @cached_property
    def _times(self) -> np.ndarray:
        """An undated node takes the mean date of its dated neighbours. One that no date reaches stays NaN."""
        assert self._given_times is not None
        times, arcs = self._given_times.copy(), self.adjacency
        undated = np.flatnonzero(np.isnan(times))
        while len(undated):
            rows = arcs.select(undated)
            links = scipy.sparse.csr_array(
                (np.ones(rows.num_arcs), rows.sources, rows.offsets), (len(undated), len(times))
            )
            sums, counts = links @ np.nan_to_num(times), links @ np.isfinite(times)
            if not (reached := counts > 0).any():
                break
            times[undated[reached]], undated = sums[reached] / counts[reached], undated[~reached]
        return times


def needs_dgl(model: nn.Module) -> bool:
    """Whether it may call DGL's operations. farhop's own layers read the graph on the host, from any device."""
    if not isinstance(model, nn.Module):  # A trick may hand a view any function.
        return True
    if isinstance(inputs := getattr(model, "inputs", None), ModuleInputs):
        return inputs.uses_dgl
    is_foreign = (not type(part).__module__.startswith(("farhop.", "torch.")) for part in parts_of(model))
    return isinstance(inputs, GraphInputs) and any(is_foreign)


def graph_for(model: nn.Module, graph: Any, device: str) -> Any:
    """`graph`, where the model expects it."""
    return graph if device == "cpu" or not needs_dgl(model) else _copy_on(graph, device)


@derived
def _copy_on(graph: Any, device: str) -> Any:
    moved = graph.to(device)
    # It would share the original's memory of it, and that circle would keep a block on the card.
    forget_derived(moved)
    return moved


def _long(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values.astype(np.int64))
