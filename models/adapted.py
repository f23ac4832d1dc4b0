"""A module from PyG, DGL or plain torch, wrapped so that the runner can treat it as one of its own."""

import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.imports import import_dgl
from farhop.models.encoder import Encoder
from farhop.models.graph_tensors import ByType, metadata_of, relations_of, tensors_of
from farhop.models.inputs import EDGE_ATTRIBUTES, NODE_TYPE, RELATION, HopInputs, ModuleInputs
from farhop.models.ledger import logits_of
from farhop.models.signatures import Call, Role, call_for, depth_of, roles_of


class Adapted(Encoder):
    """Calls `module` as its signature asks.

    Args:
        sizes: What its constructor was told of the data, under the names in `SIZE_NAMES`.
        data: All that it could have been told.
        with_other_classes: Builds it for another number of classes. The weights that then differ are its classifier.
        forward, self_loops: The settings of these names.
    """

    # The autograd name of what made its last output, which shows a softmax.
    last_operation = ""

    def __init__(
        self,
        module: nn.Module,
        sizes: dict[str, Any],
        data: dict[str, Any],
        with_other_classes: Callable[[], nn.Module],
        forward: Sequence[Role] | None,
        self_loops: bool | None,
    ) -> None:
        super().__init__()
        self.module, self._outputs, self._schema = module, data["num_classes"], data["graph_schema"]
        self._with_other_classes, self._met = with_other_classes, list[weakref.ref[Any]]()
        # Stock models list every optional argument, and refuse those that they were not built for.
        unused = {"edge_attr": "edge_dim" not in sizes, "edge_type": "num_relations" not in sizes}
        call = call_for(module, forward, type(module).__name__)
        self._call: Call = {key: each for key, each in call.items() if not (each[1] and unused.get(each[0]))}
        roles = roles_of(self._call)
        # PyG's to_hetero keeps the names x and edge_index.
        self._by_type = "x_dict" in roles or ("metadata" in sizes and roles >= {"x", "edge_index"})
        needs_loops = [part for part in module.modules() if getattr(part, "_allow_zero_in_degree", None) is False]
        for part in needs_loops:  # A sample may lack a node's loop.
            vars(part)["_allow_zero_in_degree"] = True
        self._caching = [part for part in module.modules() if any(key.startswith("_cached") for key in vars(part))]
        self._depth, self._is_flat = depth_of(module), roles == {"x"} and "graph_num_nodes" not in sizes
        if "blocks" in roles and not self._depth:
            raise FarhopError(f"{type(module).__name__} takes blocks. Give it self.num_layers, to say how many.")
        if any(map(nn.parameter.is_lazy, module.parameters())):
            self._materialise(data, sizes.get("graph_num_nodes"))
        width = max((min(each.shape) for each in module.parameters() if each.ndim == 2), default=1)
        uses_dgl = bool(roles & {"graph", "blocks"})
        graph_inputs = ModuleInputs(
            self_loops=bool(needs_loops or "adjacency" in roles) if self_loops is None else self_loops,
            typed=self._by_type or "edge_type" in roles or "num_relations" in sizes,
            attributes="edge_dim" in sizes or "edge_attr" in roles,
            depth=self._depth,
            width=width,
            local="graph_num_nodes" not in sizes,
            arc_floats=0 if uses_dgl else width,
            blocks="blocks" in roles,
            uses_dgl=uses_dgl,
        )
        self.inputs = HopInputs(0) if self._is_flat else graph_inputs

    def forward(self, graph: Any, features: Any = None, rows: Tensor | None = None) -> Tensor:
        """As a `LayeredModel`'s. A module that reads no graph gets one argument, which is hop 0."""
        graphs, features = (
            ([], graph[0]) if self._is_flat else (graph if isinstance(graph, list) else [graph], features)
        )
        self._forget_other_graphs([*graphs, features])
        by_type = self._split(graphs[0], features.device) if self._by_type else None
        values = {
            key: self._argument(role, graphs, features, by_type)
            for key, (role, is_optional) in self._call.items()
            if not (is_optional and role == "edge_weight" and not self._has_weights(graphs, features.device))
        }
        named = {key: value for key, value in values.items() if isinstance(key, str)}
        output = logits_of(self.module(**named) if named else self.module(*values.values()))
        output = by_type.joined(output) if by_type else output
        if not isinstance(output, Tensor):
            raise FarhopError(f"{type(self.module).__name__} must return its logits, or a tuple that starts with them.")
        self.last_operation = output.grad_fn.name() if output.grad_fn else ""
        if not self._is_flat and len(output) != (expected := graphs[-1].num_dst_nodes()):
            raise FarhopError(f"{type(self.module).__name__} returned {len(output):,} rows for {expected:,} nodes.")
        output = output.unsqueeze(1) if output.ndim == 1 else output
        return output if rows is None else output.index_select(0, rows)

    def represent(self, graph: Any, features: Tensor, rows: Tensor | None = None) -> Tensor:
        return self(graph, features, rows)

    def classify(self, representation: Tensor) -> Tensor:
        return representation

    def encode(self, graph: Any, features: Tensor) -> Tensor:
        """Its last layer serves as a head. Centring undoes a log-softmax."""
        output = self(graph, features)
        return output - output.mean(dim=1, keepdim=True)

    @property
    def encoded_width(self) -> int:
        return self._outputs

    @cached_property
    def classifier_weights(self) -> set[str]:
        with torch.random.fork_rng([]):
            shapes = {name: value.shape for name, value in self._with_other_classes().state_dict().items()}
        return {name for name, value in self.state_dict().items() if value.shape != shapes.get(name)}

    @property
    def readout(self) -> nn.Module | None:
        """Unless the module names one, the smallest part of it that holds the whole classifier."""
        holders = [
            part
            for path, part in self.module.named_modules(prefix="module")
            if part is not self.module and all(name.startswith(f"{path}.") for name in self.classifier_weights)
        ]
        return getattr(self.module, "readout", holders[-1] if holders and self.classifier_weights else None)

    def _argument(self, role: Role, graphs: list[Any], features: Tensor, by_type: ByType | None) -> Any:
        if role in ("x", "x_dict"):
            return {name: features[rows] for name, rows in by_type.nodes.items()} if by_type else features
        if role in ("graph", "blocks"):
            if "x" not in roles_of(self._call):
                graphs = [graphs[0].local_var(), *graphs[1:]]
                graphs[0].srcdata["feat"] = features
            return graphs[0] if role == "graph" else graphs if graphs[0].is_block else graphs * self._depth
        tensors = tensors_of(graphs[0], features.device)
        if role == "data":
            from torch_geometric.data import Data

            further = ["edge_attr"] * self.inputs.attributes + ["edge_type"] * self.inputs.typed
            given = {name: getattr(tensors, name) for name in further}
            return Data(features, tensors.edge_index, edge_weight=tensors.weights, **given)
        if by_type and role in ("edge_index", "edge_index_dict"):
            return dict(by_type.edge_index)
        values = getattr(tensors, role)
        return {relation: values[arcs] for relation, arcs in by_type.arcs.items()} if by_type else values

    def _has_weights(self, graphs: list[Any], device: torch.device) -> bool:
        return bool(graphs) and not graphs[0].is_block and tensors_of(graphs[0], device).weights is not None

    def _split(self, graph: Any, device: torch.device) -> ByType:
        tensors: Any = tensors_of(graph, device)
        if "by_type" not in vars(tensors):
            tensors.by_type = ByType(tensors, self._schema)
        return tensors.by_type

    def _forget_other_graphs(self, inputs: list[Any]) -> None:
        """A layer with cached=True would go on using the first graph or sample that it met."""
        if self._caching and [id(each()) for each in self._met] != list(map(id, inputs)):
            self._met = list(map(weakref.ref, inputs))
            for part in self._caching:
                vars(part).update({key: None for key in vars(part) if key.startswith("_cached")})

    @torch.no_grad()
    def _materialise(self, data: dict[str, Any], nodes: int | None) -> None:
        """Lazy layers learn their widths in a first pass, here on a graph with one arc of each relation."""
        types, relations = metadata_of(self._schema)[0], relations_of(self._schema)
        ends = [[types.index(relation[end]) for relation in relations] for end in (0, 2)]
        graph = import_dgl().graph(tuple(ends), num_nodes=nodes or len(types))
        graph.ndata[NODE_TYPE] = torch.arange(graph.num_nodes()).clamp_max(len(types) - 1)
        graph.edata[RELATION] = torch.tensor(list(relations.values()))
        graph.edata[EDGE_ATTRIBUTES] = torch.zeros(len(relations), data["edge_dim"])
        features = torch.zeros(graph.num_nodes(), data["num_features"])
        self.inputs = ModuleInputs(depth=0, width=0, typed=True, attributes=True)
        self.eval()(*([features.unsqueeze(0)] if self._is_flat else [graph, features]))
        self.train()
        for unreached in filter(nn.parameter.is_lazy, self.parameters()):
            unreached.materialize((0,))
