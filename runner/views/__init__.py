"""A view turns node ids into one kind of model's batch. It alone knows about hops, graphs and label inputs."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.models.inputs import GraphInputs, HopInputs, SpreadInputs
from farhop.runner.views.base import Perturbation, View
from farhop.runner.views.graph import GraphView
from farhop.runner.views.hops import HopView
from farhop.runner.views.spread import SpreadView

__all__ = ["Perturbation", "View", "view_type"]

_VIEWS: dict[type, type[View]] = {HopInputs: HopView, GraphInputs: GraphView, SpreadInputs: SpreadView}


def view_type(inputs: Any) -> type[View]:
    if type(inputs) not in _VIEWS:
        raise FarhopError("A model must set self.inputs to a farhop.models.HopInputs or GraphInputs.")
    return _VIEWS[type(inputs)]
