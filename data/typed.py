"""A dataset from a typed graph."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.arrays import StoredArray, fingerprint, key_of, row_spans
from farhop.data.dataset import Dataset, check_finite
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.typed_features import TypedFeatures
from farhop.data.workspace import Workspace


def typed_dataset(
    graph: Graph,
    features: Mapping[str, np.ndarray],
    labels: np.ndarray,
    workspace: Workspace,
    fill: Fill | None = None,
    **rest: Any,
) -> Dataset:
    """A `Dataset` from the features of some types and the labels of the first. `rest` holds its other arguments.

    Each type keeps its own columns, as `TypedFeatures`. `node_ids` and `read_times` cover the nodes of all types, and
    `feature_names` the columns of all, in the graph's order. Weights and dates go on the graph, in its edges' order.
    """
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
    no_label = np.nan if rest.get("target_kind") == "number" else -1
    unlabelled = np.full((graph.num_nodes - graph.num_classified, *labels.shape[1:]), no_label)
    by_type = {name: _stored(name, given[name], workspace) for name in counts if name in given}
    is_filled = fill.method == "ids" or (len(by_type) < len(counts) and fill.method != "neighbours")
    filling = (fill.method, fill.embedding.model_dump()) if is_filled else None
    typed: Any = TypedFeatures(graph, by_type, partial(joined, fill=fill, workspace=workspace), filling)
    return Dataset(
        graph=graph, features=typed, labels=np.concatenate([labels, unlabelled]), derived_types=typed.missing, **rest
    )


def _stored(name: str, matrix: np.ndarray, workspace: Workspace) -> np.ndarray:
    """In the cache it is hashed once, takes no memory, and is safe from its owner's later writes."""
    if isinstance(matrix, StoredArray) and matrix.dtype == np.float32:
        return matrix
    values = matrix.astype(np.float32, copy=False)

    def pieces() -> Iterator[np.ndarray]:
        for rows in row_spans(*values.shape):
            check_finite(values[rows], f"The feature matrix of {name}", rows.start)
            yield values[rows]

    entry = f"features-{key_of(fingerprint(values))}"
    stored = workspace.cache.fetch_rows(entry, f"the features of the {name} nodes", values.shape, pieces())
    vars(stored)["source"] = getattr(values, "source", None)
    return stored
