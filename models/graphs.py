"""What the layers read from a DGL graph. Each thing is worked out once, on the device of the features."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from farhop.data.imports import import_dgl
from farhop.data.tensors import to_device
from farhop.models.inputs import DEGREE, DIRECTION, GRAPH_ID, WEIGHT
from farhop.models.ops import ArcMatrix, Arcs, SparseRows, full_precision

Function = TypeVar("Function", bound=Callable[..., Any])
WHOLE_GRAPH_ROW = "whole_graph_row"


@dataclass(frozen=True, eq=False)
class Reach:
    """The part of a graph on which some nodes' outputs depend. The layers before `start` need the whole graph.

    Args:
        graphs: One for each layer. From `start` on they are blocks with every arc of their receivers.
        nodes: The first block's senders. Every later block's senders and receivers are the first of these.
    """

    graphs: list[Any]
    start: int
    nodes: Tensor
    _places: dict[Arcs, SparseRows] = field(default_factory=dict)

    def rows_of(self, x: Any) -> Any:
        if isinstance(x, Tensor):
            return x.index_select(0, self.nodes)
        if x.pattern not in self._places:
            self._places[x.pattern] = x.places(self.nodes)
        return x.at(self._places[x.pattern])


def derived(make: Function) -> Function:
    """Caches a function's results with the graph that is its first argument."""

    @wraps(make)
    def cached(graph: Any, *arguments: Any) -> Any:
        # DGL copies a graph's attributes to its edited copies. Only the index tells them apart.
        if vars(graph).get("_derived", [None])[0] is not graph._graph:
            graph._derived = graph._graph, {}
        if (make, arguments) not in (known := graph._derived[1]):
            known[make, arguments] = make(graph, *arguments)
        return known[make, arguments]

    return cast(Function, cached)


def forget_derived(graph: Any) -> None:
    vars(graph).pop("_derived", None)


def receivers(graph: Any, x: Any) -> Any:
    """The rows of the nodes that receive. A block lists them first."""
    return x[: graph.num_dst_nodes()] if graph.is_block else x


def mask_rows(graph: Any) -> Tensor | None:
    """For `ops.dropout`, so that a `Reach` drops what the whole graph would."""
    return graph.srcdata.get(WHOLE_GRAPH_ROW) if graph.is_block else None


@derived
def arcs_of(graph: Any, device: torch.device) -> Arcs:
    return Arcs.of(graph, device, arc_weights(graph, device))


def arc_weights(graph: Any, device: torch.device) -> Tensor | None:
    return to_device(graph.edata[WEIGHT].cpu(), device) if WEIGHT in graph.edata else None


@derived
def one_direction(graph: Any, number: int) -> Any:
    """A block with the arcs of that `DIRECTION`."""
    kept, sizes = graph.edata[DIRECTION] == number, (graph.num_src_nodes(), graph.num_dst_nodes())
    block = import_dgl().create_block(tuple(ends[kept] for ends in graph.edges()), *sizes)
    for name, data in graph.srcdata.items():
        block.srcdata[name] = data[:, number - 1] if name == DEGREE else data
    if WEIGHT in graph.edata:
        block.edata[WEIGHT] = graph.edata[WEIGHT][kept]
    return block


@derived
def node_data(graph: Any, name: str, device: torch.device) -> Tensor | None:
    """Of the nodes that can send."""
    return to_device(graph.srcdata[name].cpu(), device) if name in graph.srcdata else None


@derived
def symmetric_matrix(graph: Any, device: torch.device) -> ArcMatrix:
    """D^-1/2 A D^-1/2. Blocks state their nodes' degrees. So does pre-training, so that added copies change none."""
    return ArcMatrix.symmetric(arcs_of(graph, device), node_data(graph, DEGREE, device))


@derived
def mean_matrix(graph: Any, device: torch.device) -> ArcMatrix:
    return ArcMatrix.mean(arcs_of(graph, device))


@derived
def sum_matrix(graph: Any, device: torch.device) -> ArcMatrix:
    """A, with its weights scaled to a mean of 1, so that their unit does not matter."""
    weights = (arcs := arcs_of(graph, device)).weights
    return ArcMatrix(arcs, None if weights is None else weights / weights.mean().clamp_min(1e-30))


def within_each_graph(graph: Any, attend: Callable[..., Tensor], *rows: Tensor) -> Tensor:
    """`attend(*rows)` in full precision. Of a dataset with several graphs, it meets one at a time."""
    device, rows = rows[0].device, tuple(map(full_precision, rows))
    with torch.autocast(device.type, enabled=False):
        if GRAPH_ID not in graph.ndata:
            return attend(*rows)
        order, sizes, back = _by_graph(graph, device)
        pieces = zip(*(each.index_select(0, order).split(sizes) for each in rows), strict=True)
        return torch.cat([attend(*piece) for piece in pieces]).index_select(0, back)


@derived
def _by_graph(graph: Any, device: torch.device) -> tuple[Tensor, list[int], Tensor]:
    ids, order = graph.ndata[GRAPH_ID].cpu().sort(stable=True)
    sizes = ids.unique_consecutive(return_counts=True)[1].tolist()
    return to_device(order, device), sizes, to_device(order.argsort(), device)
