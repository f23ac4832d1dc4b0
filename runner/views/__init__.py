"""A view turns node ids into one kind of model's batch. It alone knows about hops, graphs and label inputs."""

from typing import Any

import numpy as np
from torch import nn

from farhop.data import Dataset, FarhopError, Graph
from farhop.data.progress import say_once
from farhop.models.fixed_hops import GBP
from farhop.models.inputs import (
    GraphInputs,
    HopInputs,
    LayeredInputs,
    MemberInputs,
    MetapathInputs,
    MetapathSummaryInputs,
    ModuleInputs,
    PortfolioInputs,
    SpreadInputs,
    SummaryInputs,
    TwoHopInputs,
)
from farhop.runner.core.problem import Problem
from farhop.runner.views.base import Perturbation, View, Workload
from farhop.runner.views.directions import BothDirectionsView
from farhop.runner.views.graph import GraphView
from farhop.runner.views.hops import HopView
from farhop.runner.views.inductive import InductiveView
from farhop.runner.views.mapped_first import MappedFirstView
from farhop.runner.views.members import MemberView
from farhop.runner.views.metapaths import MetapathView
from farhop.runner.views.sampled import SampledView
from farhop.runner.views.sampled_module import SampledModuleView
from farhop.runner.views.spread import SpreadView
from farhop.runner.views.subsets import SubsetView
from farhop.runner.views.summaries import MetapathSummaryView, SummaryView
from farhop.runner.views.two_hops import TwoHopView

__all__ = ["Perturbation", "View", "check_inputs", "keeps_types_apart", "new_view", "say_if_merged", "times_for"]

_VIEWS: dict[type, type[View]] = {
    HopInputs: HopView,
    MetapathInputs: MetapathView,
    MetapathSummaryInputs: MetapathSummaryView,
    GraphInputs: GraphView,
    LayeredInputs: GraphView,
    ModuleInputs: GraphView,
    TwoHopInputs: TwoHopView,
    SpreadInputs: SpreadView,
    SummaryInputs: SummaryView,
    MemberInputs: MemberView,
    PortfolioInputs: MemberView,
}


def check_inputs(model: nn.Module, name: str, fanouts: list[int] | None) -> None:
    inputs = getattr(model, "inputs", None)
    if type(inputs) not in _VIEWS:
        raise FarhopError("A model's self.inputs must be a farhop.models.HopInputs or GraphInputs.")
    if fanouts is None or isinstance(inputs, MemberInputs):
        return
    if not isinstance(inputs, LayeredInputs) or not inputs.local:
        reason = (
            "needs the whole graph at once" if isinstance(inputs, GraphInputs) else "passes no messages in training"
        )
        raise FarhopError(f"{name} {reason}, so it cannot sample neighbours. Remove train.fanouts.")
    if isinstance(inputs, ModuleInputs) and not inputs.blocks:  # One layer may reach several hops.
        if len(fanouts) == 1 and not inputs.depth:
            raise FarhopError(
                f"{name} does not show how many hops it reads. List one fan-out each: train.fanouts=[10,10]"
            )
    elif len(fanouts) not in (1, inputs.depth):
        raise FarhopError(
            f"train.fanouts has {len(fanouts)} numbers, and {name} has {inputs.depth} layers. "
            "Give one for each layer, or one for all."
        )


def keeps_types_apart(inputs: Any, features: Any) -> bool:
    """Whether the model does without the merged matrix of a typed graph."""
    return isinstance(inputs, MetapathInputs | MemberInputs) and not getattr(features, "is_learnt", False)


def say_if_merged(name: str, inputs: Any, graph: Graph) -> None:
    uses_types = isinstance(inputs, MetapathInputs | MemberInputs)
    if not graph.schema or uses_types or any(getattr(inputs, name, None) for name in ("typed", "subsets")):
        return
    if len(graph.schema.nodes) == 1:
        say_once(f"{name} ignores the kinds of edge, so it works on the merged graph. sehgnn, gamlp and hgt use them.")
    else:
        say_once(f"{name} ignores types, so it works on the merged graph of {', '.join(graph.schema.nodes)} nodes.")


def new_view(model: nn.Module, problem: Problem, workload: Workload) -> View:
    inputs: Any = model.inputs
    if isinstance(inputs, MemberInputs):  # Its members sample and hide nodes themselves.
        return MemberView(inputs, problem, workload)
    kind = SubsetView if isinstance(inputs, HopInputs) and inputs.subsets else _VIEWS[type(inputs)]
    kind = BothDirectionsView if kind is HopView and problem.direction == "both" else kind
    kind = MappedFirstView if kind is HopView and (inputs.sparse_features or type(model) is GBP) else kind
    sampled = SampledModuleView if isinstance(inputs, ModuleInputs) else SampledView
    view = (sampled if workload.fanouts else kind)(inputs, problem, workload)
    return InductiveView(view) if problem.visible else view


def times_for(name: str, inputs: Any, dataset: Dataset) -> np.ndarray | None:
    """The nodes' dates, if the model reads them."""
    return dataset.times(f"{name}'s relative time") if isinstance(inputs, GraphInputs) and inputs.timed else None
