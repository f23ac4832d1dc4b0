"""A dataset from a typed graph."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.workspace import Workspace


def typed_dataset(
    graph: Graph,
    features: Mapping[str, np.ndarray],
    labels: np.ndarray,
    workspace: Workspace,
    fill: Fill | None = None,
    **rest: Any,
) -> Dataset:
    """A `Dataset` from the features of some types and the labels of the first. `rest` holds its other arguments."""
    # Imported late, because farhop.data must load without torch.
    from farhop.data.features.node_types import joined, read_features

    if graph.schema is None:
        raise FarhopError("typed_dataset needs a graph from Graph.typed or Graph.from_heterograph.")
    fill, counts, given = fill or Fill(), graph.schema.nodes, dict(features)
    if fill.folder is not None:
        given |= {name: read_features(Path(fill.folder).expanduser(), name) for name in counts if name not in given}
    for name, matrix in given.items():
        if matrix.ndim != 2 or len(matrix) != counts.get(name) or not matrix.size or matrix.dtype.kind not in "biuf":
            raise FarhopError(
                f"The graph has {counts.get(name, 0):,} nodes of type {name}, and their features are "
                f"{matrix.dtype} of shape {matrix.shape}. Give one row of numbers for each."
            )
    missing = [name for name in counts if name not in given]
    no_label = np.nan if rest.get("target_kind") == "number" else -1
    unlabelled = np.full((graph.num_nodes - graph.num_classified, *labels.shape[1:]), no_label)
    given = {name: matrix.astype(np.float32, copy=False) for name, matrix in given.items()}
    join = partial(joined, graph, missing=missing, fill=fill, workspace=workspace)
    # Scaling has to come before the types' columns are mixed.
    vars(matrix := join(given)).update(by_type=given, join=join)
    return Dataset(
        graph=graph,
        features=matrix,
        labels=np.concatenate([labels, unlabelled]),
        derived_types=missing,
        **rest,
    )
