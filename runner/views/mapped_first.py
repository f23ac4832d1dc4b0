"""Sparse features for a model that begins with an affine map. It computes (P X) W as P (X W), and stores no hops."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.propagation.adjacency import positive
from farhop.data.sparse_features import sparse_of
from farhop.data.tensors import as_tensor
from farhop.models.inputs import HopInputs
from farhop.models.ops import ArcMatrix, Arcs, SparseRows, SpreadRows
from farhop.runner.core.problem import Problem
from farhop.runner.views.base import Perturbation, Workload
from farhop.runner.views.hops import HopView
from farhop.runner.views.shared_pass import is_watched

# Each batch takes the hops over the whole graph again.
MOST_TRAINING_NODES = 50_000
BYTES_PER_ENTRY = 48


def can_map_first(inputs: HopInputs, problem: Problem) -> bool:
    """In every pass, if the features are sparse."""
    is_cheap = not inputs.hops or (len(problem.train) <= MOST_TRAINING_NODES and problem.direction != "both")
    return inputs.sparse_features and is_cheap and problem.workspace.device == "cpu"


class MappedFirstView(HopView):
    """GBP, whose map is wider, does so only under DropNode, which needs new hops in every pass anyway."""

    def __init__(self, inputs: HopInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        self._matrix = sparse = None if self.device != "cpu" else sparse_of(self._features())
        self._stores_hops = sparse is None or not can_map_first(inputs, problem)
        # The training nodes and the validation nodes are often the same in each epoch.
        self._own_rows = lru_cache(2)(lambda nodes: SparseRows.of(sparse[np.frombuffer(nodes, np.int64)]))  # type: ignore[index]

    def disk_bytes(self) -> int:
        return super().disk_bytes() if self._stores_hops else self._propagator.index_bytes()

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        if self._stores_hops or self._matrix is None or self.workload.perturbed:
            return super().memory_bytes(batch_rows, bytes_per_row)
        rows = self.problem.graph.num_nodes if self.inputs.hops else batch_rows
        return BYTES_PER_ENTRY * self._matrix.nnz + rows * bytes_per_row

    def prepare(self) -> None:
        if self._stores_hops:
            super().prepare()

    @property
    def rows_at_once(self) -> int:
        return super().rows_at_once if self._stores_hops else max(len(self.workload.nodes), 1)

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        drops_nodes = perturbation is not None and perturbation.kind == "drop_node"
        suits = not self._stores_hops and (drops_nodes or not (perturbation and self.inputs.hops))
        suits |= drops_nodes and self._matrix is not None and getattr(model, "begins_with_narrow_map", False)
        if not suits or is_watched(model):
            return super()._forward(model, nodes, perturbation)
        x: Any = self._whole if self.inputs.hops else self._own_rows(nodes.numpy().tobytes())
        x = x * perturbation.row_scales(x.pattern.shape[1]) if perturbation and drops_nodes else x
        if self.inputs.weights:
            x = SpreadRows(
                x, self._operator, self.inputs.weights, nodes if self.inputs.hops else torch.arange(len(nodes))
            )
        return model([x])

    def _arguments(self, nodes: Tensor, perturbation: Perturbation | None = None) -> list[Tensor]:
        if not hasattr(self, "_hops"):  # Embeddings and explanations need them after all.
            super().prepare()
        return super()._arguments(nodes, perturbation)

    @cached_property
    def _whole(self) -> SparseRows:
        return SparseRows.of(self._matrix)

    @cached_property
    def _operator(self) -> ArcMatrix:
        adjacency, exponent = self._propagator.adjacency, self._propagator.operator.exponent
        weights = None if adjacency.weights is None else as_tensor(adjacency.weights)
        ends = np.array(adjacency.sources), adjacency.targets()
        sent, received = (
            torch.from_numpy(positive(degrees)).float() for degrees in (adjacency.out_weights(), adjacency.in_weights())
        )
        arcs = Arcs(ends, (adjacency.num_nodes, adjacency.num_nodes), torch.device("cpu"), weights)
        return ArcMatrix.scaled(arcs, sent**-exponent, received ** (exponent - 1))
