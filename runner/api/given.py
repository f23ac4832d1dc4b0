"""Which loader takes a caller's objects: that of tables for whatever has ids and columns, or that of arrays."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import scipy.sparse

from farhop.data.errors import FarhopError
from farhop.data.formats.frames import is_a, is_frame
from farhop.data.formats.objects import as_array, is_library_graph
from farhop.data.held import HELD
from farhop.runner.config.arguments import quoted

ARRAYS = ("labels", "train", "valid", "test")


class Given(NamedTuple):
    """The overrides that choose the loader, and the objects that it will ask for."""

    overrides: list[str]
    objects: dict[str, Any]

    @staticmethod
    def of(graph: Any, overrides: Sequence[str], model: Any = None, **data: Any) -> "Given":
        """Its overrides follow the caller's, which `overrides_for` has prepared for any `model`."""
        given = Given._for_data(graph, overrides, **data)
        return given._replace(objects=given.objects | ({} if model is None else {"model": model}))

    @staticmethod
    def _for_data(graph: Any, overrides: Sequence[str], **data: Any) -> "Given":
        if unknown := data.keys() - {"nodes", "features", *ARRAYS}:
            raise TypeError(f"There is no argument {min(unknown)}. Settings are texts, such as 'runs=3'.")
        data = {name: value for name, value in data.items() if value is not None}
        if isinstance(graph, str) and "=" in graph and not os.path.exists(graph):  # noqa: PTH110
            raise FarhopError(f"The first argument is the graph. For a configured dataset, put None before {graph!r}.")
        if graph is None and not data:
            return Given([], {})
        typed = dict(word.lstrip("+").partition("=")[::2] for word in overrides)
        names_nodes = "nodes" in data or any(key.startswith("dataset.nodes") for key in typed)
        has_columns = _is_path(graph) or is_a(graph, "networkx", "Graph")
        kind = "table" if names_nodes or (has_columns and "labels" not in data) or graph is None else "arrays"
        if kind == "arrays" and (typed.get("dataset") == "table" or (_is_tables(graph) and not data)):
            raise FarhopError(
                "Pass a frame with the nodes' ids, labels and features as nodes=, and the edges or None first."
            )
        if typed.get("dataset", kind) != kind:
            raise FarhopError(
                f"dataset={typed['dataset']} has its own data. Leave that out, or pass None as the graph and no arrays."
            )
        chosen = [] if "dataset" in typed else [f"dataset={kind}"]
        if kind == "arrays":
            return Given(chosen, {"graph": graph, **data})
        if is_library_graph(graph):
            raise FarhopError(
                "With nodes, the graph is a frame or an array of edges. Pass its edges, or leave out nodes."
            )
        if arrays := [name for name in ARRAYS if name in data]:
            raise FarhopError(
                f"{arrays[0]} is for a graph without a table of nodes. Make it a column of the nodes, and name that "
                f"with dataset.{'label' if arrays[0] == 'labels' else 'split_column'}."
            )
        data |= {} if graph is None else {"edges" if names_nodes else "graph": graph}
        for key in [key for key in ("nodes", "edges") if isinstance(data.get(key), Mapping)]:
            for name, table in data.pop(key).items():
                # As DGL and PyG name a relation.
                if key == "edges" and isinstance(name, tuple) and len(name) == 3:
                    source, target, name = *map(quoted, name[::2]), "_".join(name)
                    chosen.append(f"dataset.tables.{name}.end_types=[{source},{target}]")
                if not re.fullmatch(r"[A-Za-z_]\w*", str(name), re.ASCII):
                    raise FarhopError(f"{name!r} cannot name a table of {key}. Use the letters a to z, digits and _.")
                data[f"{key}.{name}"] = table
        names = [f"dataset.{key}={quoted(value) if _is_path(value) else HELD}" for key, value in data.items()]
        return Given([*chosen, *names], {key: _for_tables(key, value) for key, value in data.items()})


def _is_tables(value: Any) -> bool:
    return is_frame(value) or (isinstance(value, Mapping) and any(map(is_frame, value.values())))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _for_tables(key: str, value: Any) -> Any:
    is_whole = _is_path(value) or is_frame(value) or scipy.sparse.issparse(value) or is_a(value, "networkx", "Graph")
    return value if is_whole or key.startswith(("nodes", "edges.")) else as_array(value)
