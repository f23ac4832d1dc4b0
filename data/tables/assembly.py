"""From node tables and a graph to a Dataset, with an encoding that is fitted now or was stored with a run."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from farhop.data.arrays import computed, portable_name, text_keys
from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.features.structural import STRUCTURAL, structural_features
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.tables.encoders import Sentences
from farhop.data.tables.features import Features, Fitted, joined, side_by_side
from farhop.data.tables.labels import LabelColumn, label_column
from farhop.data.tables.nodes import NodeIndex
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.split_columns import split_columns, stated_split
from farhop.data.tables.table import Table, listed
from farhop.data.targets import UNLABELLED
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace


@dataclass(frozen=True)
class Nodes:
    """One type's table. `own_columns` say which node a row is, and are no features."""

    table: Table
    index: NodeIndex
    own_columns: Sequence[str]


class Stored(BaseModel):
    """What a run keeps of how its tables were read, as the JSON in `Encoding.text`."""

    id: str
    label: str
    classes: list[str]
    multilabel: bool
    structural: bool
    types: dict[str, Fitted]

    @staticmethod
    def of(encoding: Encoding) -> "Stored":
        try:
            return Stored.model_validate_json(encoding.text)
        except ValidationError as error:
            raise FarhopError("The run's feature encoding is damaged. Repeat that run with rerun=true.") from error


def assemble(
    graph: Graph,
    types: Mapping[str, Nodes],
    settings: CellSettings,
    workspace: Workspace,
    encoding: Encoding | None,
    fill: Fill | None = None,
    **rest: Any,
) -> Dataset:
    """`types` are in the graph's order, with the classified one first. `rest` goes to the Dataset."""
    stored, (first, nodes) = encoding and Stored.of(encoding), next(iter(types.items()))
    _check_settings(types.values(), settings, stored)
    table, in_split = nodes.table, split_columns(nodes.table, settings.split_column)
    label = table.find(settings.label or stored.label) if stored else label_column(table, settings.label)
    labels, classes = _labels(table, label, settings, stored, workspace)
    split: dict[str, Any] = {}
    if in_split and settings.split_column != "none":
        # To predict, no split is needed.
        with suppress(FarhopError) if stored else nullcontext():
            split = stated_split(table, in_split, labels)
    roles = f"ids in {nodes.own_columns[0]}, " + (f"labels in {label}" if label else "no labels")
    say(f"{table.path}: {roles}, the split in {listed(in_split)}." if split else f"{table.path}: {roles}.")

    matrices, fitted, projections = {}, {}, {}
    for name, each in types.items():
        features = Features(each.table, each.index, settings, workspace)
        taken = [*each.own_columns, *([str(label), *in_split] if name == first else split_columns(each.table, None))]
        fitted[name] = stored.types[name] if stored else features.fit(taken)
        dense, sparse = features.blocks(fitted[name])
        if (projection := encoding.arrays.get(name) if encoding else features.projection(sparse)) is not None:
            projections[name] = projection
        if (matrix := joined(dense, sparse, projection, workspace)) is not None:
            matrices[name] = matrix
        if name == first and not stored:
            features.warn_of_leaks(fitted[name], labels)

    ids = [each for name in types for each in (("" if name == first else f"{name}/") + types[name].index.ids).to_list()]
    is_structural = settings.features == STRUCTURAL
    if is_structural:
        structure = structural_features(graph, text_keys(ids), workspace)
        for name, rows in graph.schema.node_spans.items() if graph.schema else [(first, slice(None))]:
            own = computed(np.asarray(structure[rows]), portable_name(structure), name)
            matrices[name] = side_by_side([matrices[name], own]) if name in matrices else own
    stored = stored or Stored(
        id=table.keys[nodes.own_columns[0]],
        label=table.keys[str(label)],
        classes=classes,
        multilabel=labels.ndim == 2,
        structural=is_structural,
        types=fitted,
    )
    rest |= split | {"num_classes": len(classes), "class_names": classes, "node_ids": ids, "stratify": True}
    rest |= {"encoding": Encoding(stored.model_dump_json(), projections), "features_see_edges": is_structural}
    if graph.schema:
        return typed_dataset(graph, matrices, labels, workspace, fill, **rest)
    why = f"{table.path} has no column to use. Add dataset.features=structural to compute some from the edges"
    return Dataset(graph=graph, features=matrices.get(first), labels=labels, why_no_features=why, **rest)


def _labels(
    table: Table, name: str | None, settings: CellSettings, stored: Stored | None, workspace: Workspace
) -> tuple[np.ndarray, list[str]]:
    if stored is None:
        labels = LabelColumn(table, str(name), settings)
        labels.check_learnable()
        return labels.numbered(labels.names, labels.multilabel, workspace), labels.names
    if name is None:
        shape = (table.height, len(stored.classes)) if stored.multilabel else (table.height,)
        return np.full(shape, UNLABELLED, np.int8), stored.classes
    return LabelColumn(table, name, settings).numbered(stored.classes, stored.multilabel, workspace), stored.classes


def _check_settings(types: Collection[Nodes], settings: CellSettings, stored: Stored | None) -> None:
    if len(types) > 1 and settings.features not in (None, STRUCTURAL):
        raise FarhopError("A typed graph takes a feature file for each type, in dataset.fill.folder.")
    if stored is None:
        for setting in ("ignore", "numbers", "categories", "texts", "vectors"):
            for name in getattr(settings, setting):
                if not any(nodes.table.find(name) for nodes in types):
                    next(iter(types)).table.require(name, f"dataset.{setting}")
        return
    if stored.structural != (settings.features == STRUCTURAL):
        how = "with" if stored.structural else "without"
        raise FarhopError(f"The model was trained {how} dataset.features=structural.")
    encoders = (encoder for fitted in stored.types.values() for encoder in fitted.columns.values())
    for model in {encoder.model for encoder in encoders if isinstance(encoder, Sentences)} - {settings.text_model}:
        raise FarhopError(
            f"The run embedded its texts with {model}. If you trust that model, add dataset.text_model={model}."
        )
