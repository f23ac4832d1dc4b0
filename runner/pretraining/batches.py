"""A step's subgraph, and the encoder's pass over it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data.imports import import_dgl
from farhop.data.propagation.adjacency import build_adjacency
from farhop.data.propagation.budget_sampler import BudgetSampler, whole_graph
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.typed_adjacency import SELF_LOOP, typed_adjacency
from farhop.data.sparse_features import sparse_of
from farhop.data.tensors import as_tensor, to_device
from farhop.models.encoder import Encoder
from farhop.models.inputs import DEGREE, LayeredInputs
from farhop.models.ops import SparseRows, StackedRows
from farhop.runner.config.settings import PretrainSettings
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.views.topology import Topology, graph_for

WHOLE_UP_TO_NODES = 5000


@dataclass(frozen=True, eq=False)
class Batch:
    """One step's subgraph.

    Every edge is here as two arcs, and there are no self-loops. All but `nodes` are positions among the nodes.

    Args:
        features: One row for each node, on the device.
        copies: Added nodes, numbered from `len(nodes)` on: the node whose type and date each has.
    """

    nodes: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    relations: np.ndarray
    targets: np.ndarray
    features: Tensor | SparseRows
    copies: np.ndarray | None = None

    def keep(self, arcs: np.ndarray) -> "Batch":
        return replace(self, senders=self.senders[arcs], receivers=self.receivers[arcs], relations=self.relations[arcs])


class Batches:
    """Draws each step's subgraph, and runs the encoder on it."""

    def __init__(self, corpus: Corpus, inputs: LayeredInputs, settings: PretrainSettings) -> None:
        self._corpus, self._inputs, self._settings, self.device = corpus, inputs, settings, corpus.workspace.device
        self._topology = Topology(inputs, corpus.graph, corpus.times, corpus.workspace)
        nodes = corpus.graph.num_nodes
        self.is_whole = settings.sampler == "whole" or (settings.sampler == "auto" and nodes <= WHOLE_UP_TO_NODES)
        sampled = settings.batch_size + settings.sampler_depth * settings.sampler_width * corpus.num_types
        self.most_nodes = nodes if self.is_whole else min(nodes, sampled)

    def around(self, targets: np.ndarray, random: np.random.Generator) -> Batch:
        if self.is_whole:
            return replace(self._whole, targets=targets)
        drawn = self._sampler.draw(targets, random)
        return Batch(*drawn, np.arange(len(targets)), self._rows(drawn.nodes))

    def encode(self, model: Encoder, batch: Batch, token: Tensor | None = None) -> Tensor:
        """One row for each node and copy. The copies' input is `token`."""
        features: Any = batch.features
        if token is not None and batch.copies is not None:
            rows = token.expand(len(batch.copies), -1).contiguous()
            features = torch.cat([features, rows]) if isinstance(features, Tensor) else StackedRows(features, rows)
        return model.encode(graph_for(model, self.to_dgl(batch), self.device), features)

    def to_dgl(self, batch: Batch) -> Any:
        nodes = batch.nodes if batch.copies is None else np.concatenate([batch.nodes, batch.nodes[batch.copies]])
        if self._corpus.graph.schema and not self._inputs.typed:
            # The merged graph has one arc between two nodes, however many relations join them.
            batch = batch.keep(np.unique(batch.receivers * len(nodes) + batch.senders, return_index=True)[1])
        loops = np.arange(len(nodes) if self._inputs.self_loops else 0)
        ends = (torch.from_numpy(np.concatenate([ids, loops])) for ids in (batch.senders, batch.receivers))
        graph = import_dgl().graph(tuple(ends), num_nodes=len(nodes))
        graph.ndata[DEGREE] = graph.in_degrees()
        self._topology.mark(graph, nodes, np.concatenate([batch.relations, np.full(len(loops), SELF_LOOP)]))
        return graph

    @cached_property
    def _adjacency(self) -> Any:
        graph, workspace = self._corpus.graph, self._corpus.workspace
        if graph.schema:
            return typed_adjacency(graph, workspace)
        return build_adjacency(graph, operator_named("dad").structure, workspace)

    @cached_property
    def _sampler(self) -> BudgetSampler:
        settings = self._settings
        return BudgetSampler(self._adjacency, self._corpus.graph.schema, settings.sampler_depth, settings.sampler_width)

    @cached_property
    def _whole(self) -> Batch:
        graph = whole_graph(self._adjacency)
        return Batch(*graph, graph.nodes, self._rows(graph.nodes))

    def _rows(self, nodes: np.ndarray) -> Tensor | SparseRows:
        features = self._corpus.features[nodes]
        # Finding the non-zeros costs about as much as one dense product, so it pays only for rows that are kept.
        sparse = sparse_of(features) if self.is_whole and self._inputs.sparse_features else None
        return to_device(as_tensor(features), self.device) if sparse is None else SparseRows.of(sparse, self.device)
