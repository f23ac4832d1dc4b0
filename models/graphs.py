"""What the layers read from a DGL graph. Each thing is worked out once, on the device of the features."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from farhop.data.tensors import to_device
from farhop.models.inputs import DEGREE
from farhop.models.ops import ArcMatrix, Arcs

T = TypeVar("T")


def derived(graph: Any, make: Callable[..., T], *arguments: Any) -> T:
    """`make(graph, *arguments)`, remembered with the graph."""
    # DGL copies a graph's attributes to its edited copies. Only the index tells them apart.
    if vars(graph).get("_derived", [None])[0] is not graph._graph:
        graph._derived = graph._graph, {}
    if (make, arguments) not in (known := graph._derived[1]):
        known[make, arguments] = make(graph, *arguments)
    return known[make, arguments]


def forget_derived(graph: Any) -> None:
    vars(graph).pop("_derived", None)


def receivers(graph: Any, x: Any) -> Any:
    """The rows of the nodes that receive. A block lists them first."""
    return x[: graph.num_dst_nodes()] if graph.is_block else x


def arcs_of(graph: Any, device: torch.device) -> Arcs:
    return derived(graph, Arcs.of, device)


def node_data(graph: Any, name: str, device: torch.device) -> Tensor | None:
    """Of the nodes that can send."""
    return derived(graph, _moved, name, device) if name in graph.srcdata else None


def symmetric_matrix(graph: Any, device: torch.device) -> ArcMatrix:
    """D^-1/2 A D^-1/2. Blocks state their nodes' degrees. So does pre-training, so that added copies change none."""
    return derived(graph, _symmetric, device)


def mean_matrix(graph: Any, device: torch.device) -> ArcMatrix:
    return derived(graph, _mean, device)


def _moved(graph: Any, name: str, device: torch.device) -> Tensor:
    return to_device(graph.srcdata[name].cpu(), device)


def _symmetric(graph: Any, device: torch.device) -> ArcMatrix:
    return ArcMatrix.symmetric(arcs_of(graph, device), node_data(graph, DEGREE, device))


def _mean(graph: Any, device: torch.device) -> ArcMatrix:
    return ArcMatrix.mean(arcs_of(graph, device))
