"""Predictions as pandas frames, with ids and classes of the types that the caller uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from farhop.data.dataset import Dataset
from farhop.data.features.own_matrices import is_of_matrices
from farhop.data.formats.frames import as_polars, is_a, is_frame
from farhop.data.tables.encoding import Stored
from farhop.data.tables.table import folded
from farhop.runner.core.problem import Scores

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Naming:
    """What the caller calls the nodes and the classes.

    Args:
        other_ids: By their texts, those that are neither texts nor whole numbers.
    """

    classes: list[Any]
    ids_are_numbers: bool
    other_ids: dict[str, Any]

    @staticmethod
    def of(dataset: Dataset, objects: dict[str, Any]) -> "Naming":
        own_ids, own_labels = _own_values(dataset, objects)
        classes = _typed(dataset.class_names, own_labels) if dataset.class_names else list(range(dataset.num_classes))
        names = dataset.node_ids[: dataset.graph.num_classified] if dataset.node_ids else []
        ids = _typed(names, own_ids)
        are_numbers = all(type(each) is int for each in ids)
        others = {} if are_numbers else {name: each for name, each in zip(names, ids, strict=True) if each != name}
        return Naming(classes, are_numbers, others)

    def id_of(self, name: int | str) -> Any:
        is_number = self.ids_are_numbers and WHOLE_NUMBER.fullmatch(str(name))
        return int(name) if is_number else self.other_ids.get(str(name), name)

    def index(self, names: Sequence[int | str]) -> pd.Index:
        return pd.Index([self.id_of(name) for name in names], name="node_id", tupleize_cols=False)

    def lists(self, mask: Tensor) -> list[list[Any]]:
        return [[self.classes[each] for each in np.flatnonzero(row)] for row in mask.numpy()]

    def predictions(self, scores: Scores, index: pd.Index) -> pd.DataFrame:
        """Several labels are a list. A regression has no confidence."""
        targets, answers = scores.targets, scores.targets.classes(scores.logits)
        if targets.is_number:
            return pd.DataFrame({"prediction": answers.numpy()}, index)
        named = self.lists(answers) if targets.multilabel else [self.classes[each] for each in answers.tolist()]
        confidence = targets.confidence_in_answer(scores.logits).numpy()
        return pd.DataFrame({"prediction": pd.Series(named, index), "confidence": confidence}, index)

    def probabilities(self, scores: Scores, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(scores.targets.probabilities(scores.logits).numpy(), index, self.classes)


def predictions_frame(dataset: Dataset, scores: Scores, objects: dict[str, Any], probabilities: bool) -> pd.DataFrame:
    naming = Naming.of(dataset, objects)
    frame = naming.predictions(scores, naming.index([dataset.id_of(node) for node in scores.nodes.tolist()]))
    if not probabilities:
        return frame
    return pd.concat([frame, naming.probabilities(scores, frame.index).add_prefix("probability of ")], axis=1)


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
