"""Precomputed hops over several subsets of a typed graph's relations. Labels travel over all of them."""

import numpy as np
from torch import Tensor

from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.relation_subsets import SubsetHops
from farhop.runner.views.hops import HopView


class SubsetView(HopView):
    """A `HopView` with a set of hops for each subset of the relations."""

    def _plan_features(self, planned_work: int) -> None:
        inputs, problem = self.inputs, self.problem
        # Other types' rows are never asked for.
        if self._rows is None:
            self._rows = np.arange(problem.graph.num_classified)
        operator = operator_named(inputs.operator, inputs.exponent)
        self._propagator = problem.propagator(inputs.operator, inputs.exponent, planned_work)
        graph, features = problem.weighted_graph, self._features()
        hops = SubsetHops(graph, inputs.subsets, operator, inputs.hops, features, self._rows, problem.workspace)
        self._feature_hops, self._walks = [hops], hops.propagators

    def _shaped(self, hops: Tensor) -> Tensor:
        return hops.unflatten(0, (-1, len(self._walks)))
