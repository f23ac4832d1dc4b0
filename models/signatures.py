"""How to build and call a module that knows nothing of farhop, as the names of its arguments show it."""

import inspect
from collections.abc import Sequence
from typing import Literal, get_args

from torch import nn

from farhop.data.errors import FarhopError

# A constructor's usual names for what the data decides. Of several that it takes, the first gets the value.
SIZE_NAMES = {
    "num_features": "num_node_features n_features num_feats n_feats nfeat nfeats in_channels in_feats in_features "
    "in_dim input_dim in_size input_size input_channels in_feat n_in d_in dim_in",
    "num_classes": "n_classes num_class n_class nclass nclasses num_labels out_channels out_feats out_features "
    "out_dim output_dim out_size output_size output_channels out_feat n_out d_out dim_out",
    "graph_num_nodes": "num_nodes n_nodes",
    "num_relations": "num_rels num_etypes num_edge_types n_relations",
    "metadata": "",
    "edge_dim": "num_edge_features",
}

Role = Literal[
    "x", "edge_index", "edge_weight", "edge_attr", "edge_type", "x_dict", "edge_index_dict", "data", "graph", "blocks",
    "adjacency",
]  # fmt: skip
ROLE_NAMES: dict[Role, str] = {
    "x": "x features feature feats feat h inputs input in_feat in_feats node_features node_feats nfeat",
    "edge_index": "edge_index edge_idx",
    "edge_weight": "edge_weight edge_weights eweight edge_weight_dict",
    "edge_attr": "edge_attr edge_feat edge_feats efeat edge_attr_dict",
    "edge_type": "edge_type edge_types etype etypes",
    "x_dict": "x_dict",
    "edge_index_dict": "edge_index_dict",
    "graph": "graph g",
    "blocks": "blocks mfgs",
}
# What these stand for depends on the library that the module's layers come from.
AMBIGUOUS: dict[str, dict[str, Role]] = {
    "torch_geometric": {
        "adj": "edge_index",
        "adj_t": "edge_index",
        "edges": "edge_index",
        "data": "data",
        "batch": "data",
        "graph": "data",
    },
    "dgl": dict.fromkeys(["adj", "data"], "graph"),
}
OPTIONAL = ("edge_weight", "edge_attr", "edge_type")

# For each argument of `forward`, by its name or its place: what it gets, and whether it may be left out.
Call = dict[str | int, tuple[Role, bool]]


def graph_layers(module: nn.Module) -> dict[str, str]:
    """The library of each message-passing layer, by its path. Layers inside another one are left out."""
    layers: dict[str, str] = {}
    for path, part in module.named_modules():
        is_dgl = any(kind.__module__.startswith("dgl.nn.pytorch.conv") for kind in type(part).__mro__)
        if (is_dgl or hasattr(part, "propagate")) and not path.startswith(tuple(f"{each}." for each in layers)):
            layers[path] = "dgl" if is_dgl else "torch_geometric"
    return layers


def depth_of(module: nn.Module) -> int:
    """How many hops it reads, or 0 if that does not show."""
    stated = (getattr(module, name, None) for name in ("num_layers", "n_layers"))
    # A typed layer holds one for each relation.
    paths = {path.partition("__")[0].rpartition(".")[0] if "__" in path else path for path in graph_layers(module)}
    by_hand = [part for part in module.modules() if part is not module and {"graph", "g", "block"} & _arguments(part)]
    return len(paths) or len(by_hand) or next((each for each in stated if isinstance(each, int)), 0)


def call_for(module: nn.Module, stated: Sequence[Role] | None, name: str) -> Call:
    """`stated` is `model.forward`."""
    if stated:
        return {place: (role, False) for place, role in enumerate(stated)}
    known = {each: role for role, names in ROLE_NAMES.items() for each in names.split()}
    ambiguous = AMBIGUOUS.get(next(iter(graph_layers(module).values()), ""), {})
    call: Call = {}
    parameters, unknown = inspect.signature(module.forward).parameters, []
    for key, about in parameters.items():
        is_required = about.default is about.empty and about.kind not in (about.VAR_POSITIONAL, about.VAR_KEYWORD)
        role = (ambiguous.get(key.lower()) if is_required else None) or known.get(key.lower())
        if role and role not in roles_of(call):
            call[key] = role, not is_required and role in OPTIONAL
        elif is_required:
            unknown.append(key)
    # Beside a graph, the one other argument is the features.
    if len(unknown) == 1 and roles_of(call) & {"edge_index", "graph", "blocks"} and "x" not in roles_of(call):
        call[unknown.pop()] = "x", False
    if unknown or not roles_of(call) & {"x", "x_dict", "data", "graph", "blocks"}:
        raise FarhopError(
            f"The names in {name}'s forward({', '.join(parameters)}) do not show what it takes. List its arguments in "
            "order in the model's YAML file, beside _target_. One of these lines, or the like:\n"
            "  forward: [x, edge_index]\n"
            "  forward: [graph, x]  # DGL\n"
            "  forward: [x, adjacency]  # a sparse tensor with self-loops, normalised as in a GCN\n"
            f"Choose from: {', '.join(get_args(Role))}."
        )
    return call


def roles_of(call: Call) -> set[Role]:
    return {role for role, _ in call.values()}


def _arguments(module: nn.Module) -> set[str]:
    return set(inspect.signature(module.forward).parameters)
