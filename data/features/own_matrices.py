"""Scaling the features of a Dataset that a user's arrays or loader made. Tables scale theirs as they encode them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import RootModel

from farhop.data.arrays import StoredArray, computed, fingerprint, is_computed, key_of, portable_name, row_pieces
from farhop.data.dataset import Dataset, Encoding, Hidden, remembering
from farhop.data.errors import FarhopError
from farhop.data.features.scales import Scales
from farhop.data.graph import Sight
from farhop.data.sparse_features import as_features, dense
from farhop.data.workspace import Workspace

# Among an encoding's arrays: the JSON of `ByType`, whether each edge stood for both directions, and whether the labels
# were several for each node, or -1 and 1.
SCALES, UNDIRECTED, LABEL_FORM = "scales of the matrices", "is undirected", "form of the labels"
SIGNS = ["-1", "1"]
ByType = RootModel[dict[str, Scales]]


def is_of_matrices(encoding: Encoding | None) -> bool:
    return encoding is not None and SCALES in encoding.arrays


def with_fitted_scales(dataset: Dataset, workspace: Workspace, is_wanted: bool) -> Dataset:
    """Fitted on all nodes, and again on the visible ones if a split hides some."""
    matrices = matrices_of(dataset) if is_wanted and not dataset.features_see_edges else {}

    def fitted_on(sight: Sight | None) -> Dataset:
        rows = {name: getattr(each, "matrix", each) for name, each in matrices.items()}
        seen = {name: each[sight.among(dataset.graph, name)] if sight else each for name, each in rows.items()}
        scales = {name: Scales.fit(each) for name, each in seen.items() if each.shape[0]}
        text = ByType(scales).model_dump_json()
        # Features that stay as they are keep their key.
        name = key_of(text) if any(each.columns for each in scales.values()) else ""
        arrays = {SCALES: np.frombuffer(text.encode(), np.uint8), UNDIRECTED: np.array([dataset.graph.undirected])}
        arrays[LABEL_FORM] = np.array([dataset.multilabel, dataset.class_names == SIGNS])
        return with_scales(dataset, Encoding(name, arrays), workspace)

    @remembering
    def hiding(sights: Sequence[Sight]) -> Hidden:
        return Hidden(replace(fitted_on(sights[0]), hiding=hiding))

    return replace(fitted_on(None), hiding=hiding)


def with_scales(dataset: Dataset, encoding: Encoding, workspace: Workspace) -> Dataset:
    scales, given = ByType.model_validate_json(encoding.arrays[SCALES].tobytes()).root, matrices_of(dataset)
    matrices = {
        name: _scaled(each, scales[name], workspace) if name in scales else each for name, each in given.items()
    }
    if all(matrices[name] is given[name] for name in given):
        return replace(dataset, encoding=encoding)
    if "" not in matrices:
        return replace(dataset, encoding=encoding, features=dataset.features.join(matrices))  # type: ignore[union-attr]
    names = dataset.column_names
    names += [names[index] for index in scales[""].flagged]
    return replace(dataset, encoding=encoding, features=matrices[""], feature_names=names)


def matrices_of(dataset: Dataset) -> dict[str, np.ndarray]:
    """Each node type's own, or the only one under no name."""
    return {} if dataset.features is None else getattr(dataset.features, "by_type", {"": dataset.features})


def _scaled(matrix: np.ndarray, scales: Scales, workspace: Workspace) -> np.ndarray:
    if matrix.shape[1] != scales.width:
        raise FarhopError(
            f"The run and this graph differ in the number of features: {scales.width} and {matrix.shape[1]}."
        )
    rows = getattr(matrix, "matrix", matrix)
    if not scales.columns and max(rows.max(), -rows.min()) <= scales.bound:
        return matrix
    if not scales.columns and rows is not matrix:
        return as_features(scales.apply(rows))
    if isinstance(matrix, StoredArray):  # It may be larger than memory.
        shape = len(matrix), scales.width + len(scales.flagged)
        name, pieces = (
            f"scaled-{key_of(fingerprint(matrix), scales.model_dump())}",
            map(scales.apply, row_pieces(matrix)),
        )
        scaled = workspace.cache.fetch_rows(name, f"{len(matrix):,} rows of features, scaled", shape, pieces)
    else:
        scaled = scales.apply(dense(matrix))
    return computed(scaled, portable_name(matrix), scales.model_dump()) if is_computed(matrix) else scaled
