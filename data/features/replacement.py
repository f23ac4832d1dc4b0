"""`dataset.features` for any dataset: structural features, or the user's file, in place of its own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from farhop.data.arrays import key_of, row_spans
from farhop.data.cache import EntryWriter
from farhop.data.dataset import Dataset, check_finite
from farhop.data.errors import FarhopError
from farhop.data.features.files import feature_file, read_indices, read_matrix
from farhop.data.features.structural import STRUCTURAL, structural_features
from farhop.data.workspace import Workspace


def with_features(dataset: Dataset, features: str, workspace: Workspace) -> Dataset:
    if features == STRUCTURAL:
        matrix = structural_features(dataset.graph, dataset.node_keys(), workspace)
        return replace(
            dataset, features=matrix, features_see_edges=True, feature_names=["(structure)"] * matrix.shape[1]
        )
    if dataset.graph.schema:
        raise FarhopError("A typed graph takes a feature file for each type, in dataset.fill.folder.")
    path, nodes, cache = feature_file(features), dataset.graph.num_nodes, workspace.cache

    def numbers_of(ids: list[str]) -> np.ndarray:
        number = {name: row for row, name in enumerate(dataset.node_ids or map(str, range(nodes)))}
        return np.array([number.get(each, -1) for each in ids])

    if path.suffix.lower() != ".npy":
        sparse = read_indices(path, nodes, numbers_of) if path.suffix.lower() == ".json" else read_matrix(path, nodes)
        return replace(dataset, features=sparse, feature_names=None)

    def build(entry: EntryWriter) -> None:
        matrix = read_matrix(path, nodes)
        cache.require_space(4 * nodes * matrix.shape[1], f"Reading {path}")
        entry.stream("rows", matrix.shape, np.float32, _finite_pieces(matrix, path))

    name = f"features-{key_of(cache.file_hash(path), nodes, dataset.node_ids)}"
    rows = cache.fetch(name, f"the features in {path.name}", build)["rows"]
    return replace(dataset, features=rows, feature_names=None)


def _finite_pieces(matrix: np.ndarray, path: Path) -> Iterator[np.ndarray]:
    for rows in row_spans(*matrix.shape):
        check_finite(matrix[rows], str(path), rows.start)
        yield matrix[rows]
