"""A PyG transform on a dataset. It gets the features, edges and weights, and no label."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.formats.objects import as_array
from farhop.data.graph import Graph

# GDC reads and writes the second, and most others the first.
WEIGHTS = ("edge_weight", "edge_attr")


def through_pyg(dataset: Dataset, transform: Any) -> Dataset:
    """Columns that it adds to the nodes under any name, as the positional encodings do, join the features."""
    from torch_geometric.data import Data

    graph, name = dataset.graph, type(transform).__name__
    rows = np.arange(graph.num_edges)
    backwards = rows[(graph.edges[:, 0] != graph.edges[:, 1]) & graph.undirected]
    edges = np.concatenate([graph.edges, graph.edges[backwards, ::-1]])
    weights = None if graph.weights is None else graph.weights[np.r_[rows, backwards]].astype(np.float32)
    arrays = {"x": dataset.features, "edge_index": edges.T.astype(np.int64, "C"), **dict.fromkeys(WEIGHTS, weights)}
    given = {key: torch.tensor(array) for key, array in arrays.items() if array is not None}
    data = transform(Data(**given, num_nodes=graph.num_nodes))
    made = {key: as_array(value) for key, value in data.to_dict().items() if isinstance(value, torch.Tensor)}

    if "edge_index" not in made or data.num_nodes != graph.num_nodes:
        raise FarhopError(f"{name} changes the nodes or drops edge_index, which a transform may not. Leave it out.")
    new_edges, carried = made.pop("edge_index").T, [made.pop(key).squeeze() for key in WEIGHTS if key in made]
    new_weights = next((each for each in carried if not np.array_equal(each, weights)), weights)  # type: ignore[arg-type]
    if new_weights is not weights or not np.array_equal(new_edges, edges):
        if graph.schema or graph.times is not None or graph.attributes is not None:
            raise FarhopError(
                f"{name} changes the edges, and would lose their types, dates or values. Write your own transform."
            )
        graph = Graph(new_edges, graph.num_nodes, weights=new_weights)
    columns = [made.pop("x")] if "x" in made else []
    for key, array in made.items():
        if array.dtype.kind != "f" or array.shape[:1] != (graph.num_nodes,):
            raise FarhopError(f"{name} makes {key}, which is neither features nor weights. Leave it out.")
        columns.append(array.reshape(graph.num_nodes, -1))
    return replace(dataset, graph=graph, features=np.hstack(columns) if columns else None)
