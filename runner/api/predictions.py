"""Predictions as a pandas frame, with ids and classes of the types that the caller uses."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from farhop.data.dataset import Dataset
from farhop.data.features.own_matrices import is_of_matrices
from farhop.data.formats.frames import as_polars, is_a, is_frame
from farhop.data.tables.encoding import Stored
from farhop.data.tables.table import folded
from farhop.runner.core.problem import Scores

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def predictions_frame(dataset: Dataset, scores: Scores, objects: dict[str, Any], probabilities: bool) -> pd.DataFrame:
    """Several labels are a list. A regression has no confidence."""
    own_ids, own_labels = _own_values(dataset, objects)
    nodes, logits, targets = scores.nodes.numpy(), scores.logits, scores.targets
    ids = nodes if dataset.node_ids is None else _typed([dataset.node_ids[node] for node in nodes], own_ids)
    frame = pd.DataFrame(index=pd.Index(ids, name="node_id", tupleize_cols=False))
    answers = targets.classes(logits).numpy()
    if targets.is_number:
        return frame.assign(prediction=answers)
    classes = _typed(dataset.class_names, own_labels) if dataset.class_names else list(range(dataset.num_classes))
    frame["prediction"] = [
        [classes[each] for each in np.flatnonzero(answer)] if targets.multilabel else classes[answer]
        for answer in answers
    ]
    frame["confidence"] = targets.confidence_in_answer(logits).numpy()
    if not probabilities:
        return frame
    columns = [f"probability of {name}" for name in classes]
    return pd.concat([frame, pd.DataFrame(targets.probabilities(logits).numpy(), frame.index, columns)], axis=1)


def _own_values(dataset: Dataset, objects: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """The ids and the labels that the caller passed, if any."""
    encoding, graph = dataset.encoding, objects.get("graph")
    stored = Stored.of(encoding) if encoding and not is_of_matrices(encoding) else None
    if is_a(graph, "networkx", "Graph"):
        rows = (row.items() for _, row in graph.nodes(data=True))  # type: ignore[union-attr]
        return list(graph or ()), [v for row in rows for key, v in row if stored and folded(str(key)) == stored.label]
    nodes: Any = stored and objects.get(f"nodes.{next(iter(stored.types))}", objects.get("nodes"))
    if not stored or not is_frame(nodes):
        return [], list(np.ravel(np.asarray(objects.get("labels", []), object)))
    columns = {folded(column.name): column for column in as_polars(nodes, "nodes")}
    ids, labels = (columns[key].drop_nulls().to_list() if key in columns else [] for key in (stored.id, stored.label))
    return ids, labels


def _typed(names: Sequence[str], own: list[Any]) -> list[Any]:
    """Without the caller's own values to go by, names that are all whole numbers become numbers, as in pandas."""
    values = {str(value).strip().lower() if isinstance(value, bool) else str(value).strip(): value for value in own}
    if any(name in values for name in names) or not all(map(WHOLE_NUMBER.fullmatch, names)):
        return [values.get(name, name) for name in names]
    return list(map(int, names))
