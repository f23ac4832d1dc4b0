"""DropNode for GRAND's network, with its first weights applied before the hops."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.propagation.adjacency import positive
from farhop.data.tensors import as_tensor
from farhop.models.fixed_hops import GBP
from farhop.models.ops import ArcMatrix, Arcs, SparseRows
from farhop.runner.views.base import Perturbation
from farhop.runner.views.graph import is_sparse
from farhop.runner.views.hops import HopView
from farhop.runner.views.shared_pass import is_watched


class MappedFirstView(HopView):
    """Computes (P X) W as P (X W), so that a pass propagates the hidden columns in place of all the features."""

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        if not (perturbation and perturbation.kind == "drop_node" and type(model) is GBP and self._suits(model)):
            return super()._forward(model, nodes, perturbation)
        scales = perturbation.row_scales(self.problem.graph.num_nodes)
        mapped = (self._sparse_features @ model.first_weight.T) * scales  # (N, hidden)
        *earlier, last = self.inputs.weights
        total = last * mapped
        for weight in reversed(earlier):
            total = torch.add(self._operator @ total, mapped, alpha=weight)
        return model.from_mapped(total.index_select(0, nodes))

    def _suits(self, model: GBP) -> bool:
        hidden, features = model.first_weight.shape
        # The hops are taken again in the backward pass.
        saves_work = self.inputs.hops > 0 and 2 * hidden <= features and self._has_sparse_features
        is_plain = self.device == "cpu" and not self.workload.bfloat16 and not is_watched(model)
        return model.training and model.begins_with_map and saves_work and is_plain

    @cached_property
    def _has_sparse_features(self) -> bool:
        return is_sparse(self._features())

    @cached_property
    def _sparse_features(self) -> SparseRows:
        return SparseRows.from_dense(as_tensor(self._features()).float())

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
