"""Sampled neighbourhoods for an adapted module, whose layers cannot be run one at a time."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from farhop.models.inputs import ModuleInputs
from farhop.runner.config.settings import SAMPLED_BATCH_SIZE
from farhop.runner.core.problem import Scores
from farhop.runner.views.base import View
from farhop.runner.views.graph import GraphView
from farhop.runner.views.sampled import SampledView
from farhop.runner.views.sampler import SubgraphSampler

# Of one layer's messages and outputs.
MOST_FLOATS_IN_ONE_PASS = 2**29


class SampledModuleView(SampledView):
    """Predicts on the whole graph or, where that is too large for one pass, on samples that are the same each time."""

    inputs: ModuleInputs
    rows_at_once = SAMPLED_BATCH_SIZE

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        is_whole = self._floats <= MOST_FLOATS_IN_ONE_PASS
        prediction = self._unsampled.memory_bytes(0, 0) + 8 * self._floats if is_whole else 0
        return max(super().memory_bytes(batch_rows, bytes_per_row), prediction)

    def prepare(self) -> None:
        super().prepare()
        self._sampler = self._sampler if self.inputs.blocks else SubgraphSampler(self._topology)

    def predict(self, model: Any, nodes: Tensor) -> Scores:
        if self._floats <= MOST_FLOATS_IN_ONE_PASS:
            return self._prepared.predict(model, nodes)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            return View.predict(self, model, nodes)

    def embeddings(self, model: Any, nodes: Tensor) -> Tensor:
        return self._prepared.embeddings(model, nodes)

    def _traced(self, model: Any, node: int) -> tuple[Tensor, Tensor, Tensor]:
        return self._prepared._traced(model, node)

    @property
    def _floats(self) -> int:
        return self._topology.most_arcs * self.inputs.arc_floats + self.problem.graph.num_nodes * self.inputs.width

    @cached_property
    def _unsampled(self) -> GraphView:
        return GraphView(self.inputs, self.problem, replace(self.workload, fanouts=None))

    @property
    def _prepared(self) -> GraphView:
        self._unsampled.prepare_once()
        return self._unsampled
