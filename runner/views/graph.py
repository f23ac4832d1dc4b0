"""The whole graph as a DGLGraph. Of a dataset with several graphs, a pass takes those that hold its nodes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.imports import import_dgl
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.sparse_features import sparse_of
from farhop.data.tensors import as_tensor, to_device
from farhop.models.inputs import GRAPH_ID, GraphInputs, LayeredInputs
from farhop.models.layered import LayeredModel
from farhop.models.ledger import logits_of
from farhop.models.ops import SparseRows
from farhop.models.ops.products import bfloat16_products
from farhop.models.parts import evaluating
from farhop.runner.core.problem import Problem
from farhop.runner.views import reach
from farhop.runner.views.base import Perturbation, View, Workload, jacobian_rows, ways_of
from farhop.runner.views.shared_pass import SharedPass, can_share, is_plain
from farhop.runner.views.topology import Topology, graph_for

# DGL's list of 64-bit ends, and the layers' index and weights by receiver and by sender.
BYTES_PER_ARC = 48


class MessagePassingView(View):
    """What the whole graph and sampled blocks have in common."""

    def __init__(self, inputs: GraphInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        self._topology = Topology.of(inputs, problem)

    @property
    def radius(self) -> int | None:
        return self.inputs.depth + 1 if type(self.inputs) is LayeredInputs and self.inputs.local else None

    def disk_bytes(self) -> int:
        return self._topology.disk_bytes()

    @cached_property
    def _sparse_features(self) -> Any:
        """A SciPy matrix, if the model takes sparse rows and the features are such."""
        return sparse_of(self._features()) if self.inputs.sparse_features and self.problem.graph_ids is None else None

    def influence(self, model: Any, node: int) -> Tensor:
        outputs, features, sources = self._traced(model, node)
        total = torch.zeros(self.problem.graph.num_nodes, dtype=torch.float64)
        for gradient in jacobian_rows(outputs, features):
            total[sources] += gradient.abs_().sum(dim=1)
        return total

    def gradients(self, model: Any, node: int, answer: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        outputs, features, sources = self._traced(model, node)
        logits = model.classify(outputs) if isinstance(self.inputs, LayeredInputs) else outputs
        yield sources.numpy(), torch.autograd.grad(logits[0] @ answer, features)[0].numpy()

    def _traced(self, model: Any, node: int) -> tuple[Tensor, Tensor, Tensor]:
        """The node's last representation, the features that it is a function of, and their nodes."""
        raise NotImplementedError


class GraphView(MessagePassingView):
    """Runs a message-passing model on the whole graph."""

    memory_remedy = "lower model.hidden"

    def __init__(self, inputs: GraphInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        self.batches_by, self._shared = problem.graph_ids, SharedPass()
        if isinstance(inputs, LayeredInputs) and inputs.local:
            self.memory_remedy = "sample neighbours with train.fanouts=10"

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        graph, inputs = self.problem.graph, self.inputs
        arcs = self._topology.most_arcs
        sparse = self._sparse_features
        size = 3 * self._features().nbytes if sparse is None else BYTES_PER_ARC * sparse.nnz
        size += graph.num_nodes * bytes_per_row
        size += BYTES_PER_ARC * arcs * len(ways_of(self.problem.direction))
        if isinstance(inputs, LayeredInputs) and batch_rows:
            size += 4 * inputs.depth * (arcs * inputs.arc_floats + graph.num_nodes * inputs.node_floats)
            if self._uses_reaches:
                size += reach.REMEMBERED * BYTES_PER_ARC * reach.most_arcs(arcs)
        return size

    def prepare(self) -> None:
        features = self._features()
        self._graph = self._to_dgl(self._topology.adjacency, torch.arange(len(features)))
        self._input: Any
        if self._sparse_features is not None:
            self._input = SparseRows.of(self._sparse_features, self.device)
        else:
            # A copy, because a model may change its input in place and cached features are read-only.
            self._input = as_tensor(features).to(self.device, copy=True)

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        adjacency, graph_ids = self._topology.adjacency, self.problem.graph_ids
        graph, features, members = self._graph, self._input, torch.arange(adjacency.num_nodes)
        if graph_ids is not None:
            members = _in_graphs_of(nodes, graph_ids)
            adjacency, graph = adjacency.component(members.numpy()), None
            features, nodes = features[to_device(members, self.device)], torch.searchsorted(members, nodes)
        if perturbation and perturbation.kind == "drop_node":
            features = features * to_device(perturbation.row_scales(adjacency.num_nodes), self.device)
        elif perturbation:
            adjacency, graph = perturbation.thin(adjacency), None
        if graph is None:
            graph = self._to_dgl(adjacency, members)
        graph, rows = graph_for(model, graph, self.device), to_device(nodes, self.device)
        if graph is self._graph and features is self._input and can_share(model):
            layered: Any = model
            with bfloat16_products(self.workload.precision == "bfloat16"):  # Predictions and steps must round alike.
                return layered.classify(layered.combine_rows(self._shared.layer_outputs(model, graph, features), rows))
        if not isinstance(self.inputs, LayeredInputs):
            return logits_of(model(graph, features)).index_select(0, rows)
        if graph is self._graph and is_plain(model) and self._reaches and model.runs_on_reach:
            graph, rows = self._reaches.of(nodes)
        return model(graph, features, rows)

    @cached_property
    def _reaches(self) -> reach.Reaches | None:
        return reach.Reaches(self._graph, self._topology, self.inputs.depth) if self._uses_reaches else None

    @property
    def _uses_reaches(self) -> bool:
        """A layer that attends to all nodes has no reach. Only the CPU's kernels can draw a part of a dropout mask."""
        is_large = self.problem.graph.num_nodes * self.inputs.width >= reach.FEWEST_FLOATS
        is_local = type(self.inputs) is LayeredInputs and self.inputs.local
        return is_large and is_local and self.device == "cpu"

    def embeddings(self, model: Any, nodes: Tensor) -> Tensor:
        if not isinstance(model, LayeredModel):
            return super().embeddings(model, nodes)
        with evaluating(model):
            return model.last_hidden(graph_for(model, self._graph, self.device), self._input).cpu()[nodes]

    def _rows_of(self, batch: Tensor, nodes: Tensor) -> Tensor:
        return batch.float().cpu()[nodes]

    def _traced(self, model: Any, node: int) -> tuple[Tensor, Tensor, Tensor]:
        graph_ids, nodes = self.problem.graph_ids, torch.tensor([node])
        graph, members = self._graph, torch.arange(self.problem.graph.num_nodes)
        if graph_ids is not None:
            members = _in_graphs_of(nodes, graph_ids)
            graph = self._to_dgl(self._topology.adjacency.component(members.numpy()), members)
        features, rows = as_tensor(self._features())[members].requires_grad_(), torch.searchsorted(members, nodes)
        if isinstance(self.inputs, LayeredInputs):
            return model.represent(graph, features, rows), features, members
        return logits_of(model(graph, features.clone()))[rows], features, members

    def _to_dgl(self, adjacency: Adjacency, members: Tensor) -> Any:
        ends = (torch.from_numpy(ids.astype(np.int64)) for ids in (adjacency.sources, adjacency.targets()))
        graph = import_dgl().graph(tuple(ends), num_nodes=adjacency.num_nodes)
        if self.problem.graph_ids is not None:
            graph.ndata[GRAPH_ID] = self.problem.graph_ids[members]
        self._topology.mark(graph, members.numpy(), *adjacency.carried())
        return graph


def _in_graphs_of(nodes: Tensor, graph_ids: Tensor) -> Tensor:
    return torch.isin(graph_ids, graph_ids[nodes].unique()).nonzero().squeeze(1)
