"""The whole graph as a DGLGraph. Every pass computes all nodes and keeps the rows that were asked for."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.adjacency import Adjacency
from farhop.data.imports import import_dgl
from farhop.data.tensors import as_tensor
from farhop.models.inputs import GraphInputs
from farhop.models.ops import SparseRows
from farhop.runner.hardware import to_device
from farhop.runner.problem import Problem
from farhop.runner.views.base import Demand, Perturbation, View

SPARSE_BELOW_DENSITY = 0.15
# DGL keeps the edges by source and by target, with 64-bit ids.
BYTES_PER_ARC = 48


class GraphView(View):
    def __init__(self, inputs: GraphInputs, problem: Problem, demand: Demand) -> None:
        super().__init__(inputs, problem, demand)
        self._propagator = problem.propagator("gcn" if inputs.self_loops else "dad")

    def disk_bytes(self) -> int:
        return self._propagator.index_bytes()

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        graph = self.problem.graph
        arcs = self._propagator.operator.structure.most_arcs(graph)
        return 3 * self._features().nbytes + graph.num_nodes * bytes_per_row + BYTES_PER_ARC * arcs

    def prepare(self) -> None:
        features = self._features()
        self._graph = self._to_dgl(self._propagator.adjacency)
        # A copy, because a model may change its input in place and cached features are read-only.
        dense = as_tensor(features).to(self.device, copy=True)
        is_sparse = self.inputs.sparse_features and np.count_nonzero(features) < SPARSE_BELOW_DENSITY * features.size
        self._input: Tensor | SparseRows = SparseRows.from_dense(dense) if is_sparse else dense

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        graph, features = self._graph, self._input
        if perturbation and perturbation.kind == "drop_node":
            features = features * to_device(perturbation.row_scales(graph.num_nodes()), self.device)
        elif perturbation:
            graph = self._to_dgl(perturbation.thin(self._propagator.adjacency))
        return model(graph, features).index_select(0, to_device(nodes, self.device))

    def _to_dgl(self, adjacency: Adjacency) -> Any:
        ends = (torch.from_numpy(ids.astype(np.int64)) for ids in (adjacency.sources, adjacency.targets()))
        return import_dgl().graph(tuple(ends), num_nodes=adjacency.num_nodes).to(self.device)
