"""A DGL graph on the host as the tensors that PyG's modules take, on any device."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from farhop.data.schema import Relation, Schema
from farhop.data.tensors import to_device
from farhop.models.graphs import arc_weights, derived
from farhop.models.inputs import EDGE_ATTRIBUTES, NODE_TYPE, RELATION

Metadata = tuple[list[str], list[Relation]]


def relations_of(schema: Schema | None) -> dict[Relation, int]:
    """Each relation and its reverse, as PyG's ToUndirected names it, with their numbers in `edata[RELATION]`."""
    if schema is None:
        return {("nodes", "to", "nodes"): 1}
    numbers = {relation: 2 * place + 1 for place, relation in enumerate(schema.relations)}
    reverses = {
        (target, f"rev_{name}", source): number + 1
        for (source, name, target), number in numbers.items()
        if not name.startswith("rev_")
    }
    return numbers | {relation: number for relation, number in reverses.items() if relation not in numbers}


def metadata_of(schema: Schema | None) -> Metadata:
    return list(schema.nodes) if schema else ["nodes"], list(relations_of(schema))


class GraphTensors:
    """Its attributes bear the names of the arguments that they are for. Each is worked out when first asked for."""

    def __init__(self, graph: Any, device: torch.device) -> None:
        self._device, self._nodes = device, graph.num_src_nodes()
        self._ends, self._ndata, self._edata = graph.edges(), dict(graph.srcdata), dict(graph.edata)
        self.weights = arc_weights(graph, device)

    @cached_property
    def edge_index(self) -> Tensor:
        return to_device(torch.stack(self._ends).long(), self._device)

    @cached_property
    def edge_weight(self) -> Tensor:
        return torch.ones(len(self._ends[0]), device=self._device) if self.weights is None else self.weights

    @cached_property
    def edge_attr(self) -> Tensor:
        given = self._edata.get(EDGE_ATTRIBUTES)
        return self.edge_weight.unsqueeze(1) if given is None else to_device(given, self._device)

    @cached_property
    def edge_type(self) -> Tensor:
        return to_device((self._edata[RELATION] - 1).clamp_min(0), self._device)

    @cached_property
    def adjacency(self) -> Tensor:
        senders, receivers = self.edge_index
        degrees = self.edge_weight.new_zeros(self._nodes).index_add_(0, receivers, self.edge_weight)
        scales = degrees.where(degrees > 0, 1).rsqrt()
        values, shape = scales[senders] * self.edge_weight * scales[receivers], (self._nodes, self._nodes)
        return torch.sparse_coo_tensor(self.edge_index.flip(0), values, shape, check_invariants=False).coalesce()

    @cached_property
    def node_types(self) -> Tensor:
        return to_device(self._ndata[NODE_TYPE], self._device)


@derived
def tensors_of(graph: Any, device: torch.device) -> GraphTensors:
    return GraphTensors(graph, device)


class ByType:
    """The same graph with ids that start from 0 in each node type.

    Attributes:
        nodes, arcs: The rows of each type, and the arcs of each relation.
    """

    def __init__(self, tensors: GraphTensors, schema: Schema | None) -> None:
        names, ids = metadata_of(schema)[0], torch.empty_like(tensors.node_types)
        self.nodes = {name: (tensors.node_types == place).nonzero()[:, 0] for place, name in enumerate(names)}
        for rows in self.nodes.values():
            ids[rows] = torch.arange(len(rows), device=rows.device)
        numbers = relations_of(schema).items()
        self.arcs = {relation: (tensors.edge_type == number - 1).nonzero()[:, 0] for relation, number in numbers}
        self.edge_index = {relation: ids[tensors.edge_index[:, arcs]] for relation, arcs in self.arcs.items()}

    def joined(self, output: Any) -> Tensor:
        """A row for every node, from a mapping by type or the classified type's tensor. Other rows are zeros."""
        classified = next(iter(self.nodes))
        by_type = output if isinstance(output, dict) else {classified: output}
        first = by_type[classified]
        whole = first.new_zeros(sum(map(len, self.nodes.values())), *first.shape[1:])
        for name, rows in self.nodes.items():
            if (part := by_type.get(name)) is not None and part.shape[1:] == first.shape[1:]:
                whole[rows] = part
        return whole
