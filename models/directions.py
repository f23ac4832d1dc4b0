"""Making a model keep a graph's two directions apart."""

from collections.abc import Callable
from typing import Any

from farhop.data import FarhopError, Schema
from farhop.models.inputs import GraphInputs, HopInputs, MemberInputs, SummaryInputs

# To a typed model, the directions are one relation and its reverse.
ONE_RELATION = Schema.of_one_type()


def can_keep_directions_apart(model: Any) -> bool:
    inputs = getattr(model, "inputs", None)
    if isinstance(inputs, SummaryInputs | MemberInputs):
        return True
    if isinstance(inputs, HopInputs):
        return not inputs.limit
    return isinstance(inputs, GraphInputs) and (inputs.typed or hasattr(model, "keep_directions_apart"))


def for_both_directions(build: Callable[..., Any], num_features: int | None, name: str) -> Any:
    """A model of hops reads each hop's two directions side by side. Message passing gets weights for each."""
    if not can_keep_directions_apart(model := build()):
        raise FarhopError(f"{name} cannot keep two directions apart. Set model.direction to auto, in or out.")
    if isinstance(model.inputs, SummaryInputs | MemberInputs):
        return model
    if isinstance(model.inputs, HopInputs):
        return build(num_features=None if num_features is None else 2 * num_features)
    if model.inputs.typed:
        return build(graph_schema=ONE_RELATION)
    model.keep_directions_apart()
    return model
