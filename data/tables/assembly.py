"""From node tables and a graph to a Dataset, with an encoding that is fitted now or was stored with a run."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from farhop.data.dataset import Dataset, Encoding, Hidden, remembering
from farhop.data.errors import FarhopError, suggest
from farhop.data.features.edge_summaries import EdgeValues
from farhop.data.features.fill_settings import Fill
from farhop.data.features.structural import STRUCTURAL
from farhop.data.graph import Graph, Sight
from farhop.data.progress import say
from farhop.data.sparse_features import dense
from farhop.data.tables.encoders import Sentences
from farhop.data.tables.encoding import EdgeReading, Encoded, Stored, TableEncoder
from farhop.data.tables.features import Features
from farhop.data.tables.labels import LABEL_NAMES, LabelColumn, label_column, unlabelled_marks
from farhop.data.tables.nodes import Nodes
from farhop.data.tables.numeric_targets import numeric_target, read_numbers
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.split_columns import split_columns, stated_split
from farhop.data.tables.table import Table, listed
from farhop.data.targets import UNLABELLED
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace


def assemble(
    graph: Graph,
    types: Mapping[str, Nodes],
    settings: CellSettings,
    workspace: Workspace,
    encoding: Encoding | None,
    relations: Mapping[str, EdgeReading],
    fill: Fill | None = None,
    values: EdgeValues | None = None,
    **rest: Any,
) -> Dataset:
    """`types` are in the graph's order, with the classified one first. `rest` goes to the Dataset."""
    stored, (first, nodes) = encoding and Stored.of(encoding), next(iter(types.items()))
    check_settings(types, settings, stored)
    others = replace(settings, features=None)
    features = {name: Features(each, settings if name == first else others, workspace) for name, each in types.items()}
    if stored is None:
        _check_named_columns(features.values(), nodes.table, settings)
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

    edge_values = list(values.columns) if values else []
    if values and not graph.schema:
        graph = replace(graph, attributes=values.attributes)
    if stored is None:
        taken = {name: [*each.own_columns, *split_columns(each.table, None)] for name, each in types.items()}
        taken[first] = [*nodes.own_columns, str(label), *in_split]
        stored = Stored(
            id=table.keys[nodes.own_columns[0]],
            label=table.keys[str(label)],
            classes=classes,
            multilabel=labels.ndim == 2,
            structural=settings.features == STRUCTURAL,
            types={name: each.fit(taken[name]) for name, each in features.items()},
            target_kind="number" if labels.dtype.kind == "f" else "classes",
            edge_values=edge_values,
            relations=dict(relations),
        )
        features[first].refuse_giveaways(labels)
    elif stored.edge_values != edge_values:
        raise FarhopError(f"The model was trained with dataset.edge_values=[{','.join(stored.edge_values)}].")

    ids = [each for name in types for each in (("" if name == first else f"{name}/") + types[name].index.ids).to_list()]
    rest |= split | {"num_classes": len(classes) or 1, "class_names": classes or None, "node_ids": ids}
    rest |= {"stratify": True, "target_kind": stored.target_kind, "features_see_edges": stored.structural}
    rest["edge_values"] = values
    why = f"{table.path} has no column to use. Add dataset.features=structural to compute some from the edges"

    def dataset_of(encoded: Encoded) -> Dataset:
        given: dict[str, Any] = {**rest, "encoding": encoded.encoding, "feature_names": encoded.names}
        given["own_width"], is_usual = encoded.own_width, fill in (None, Fill())
        if not graph.schema or (len(types) == 1 and is_usual):
            return Dataset(
                graph=graph, labels=labels, features=encoded.matrices.get(first), why_no_features=why, **given
            )
        filling = Fill(method="ids") if is_usual and not encoded.matrices else fill
        return typed_dataset(
            graph, {name: dense(each) for name, each in encoded.matrices.items()}, labels, workspace, filling, **given
        )

    encoder = TableEncoder(graph, features, values, ids, stored, encoding, workspace)
    if not (values or rest.get("time_unit") or workspace.hides_nodes):
        return dataset_of(encoder.encode())

    @remembering
    def hiding(sights: Sequence[Sight]) -> Hidden:
        encoded = encoder.encode(sights[0])
        seen = (dataset_of(encoder.in_sight(encoded, sight)).features for sight in sights if values)
        return Hidden(dataset_of(encoded), tuple(each for each in seen if each is not None))

    rest["hiding"] = hiding
    return dataset_of(encoder.encode())


def classified_first(
    types: dict[str, Nodes], label: str | None, node_type: str | None, stored: Stored | None
) -> dict[str, Nodes]:
    if node_type and node_type not in types:
        raise FarhopError(f"There is no node type {node_type}. {suggest(node_type, types)}")
    labelled = [name for name in types if types[name].table.among([label] if label else LABEL_NAMES)]
    if label and not (stored or labelled):
        names = [name for nodes in types.values() for name in nodes.table.names[:1000]]
        raise FarhopError(
            f"No node table has the column {label}, which dataset.label names. {suggest(label, names)[:300]}"
        )
    if not (stored or node_type) and len(types) > 1 and len(labelled) != 1:
        raise FarhopError(
            f"Cannot tell which node type to classify: {listed(labelled or types)}. "
            "Name it with dataset.node_type, and its column with dataset.label."
        )
    first = next(iter(stored.types)) if stored else node_type or next(iter(labelled or types))
    if first not in types:
        raise FarhopError(f"The model classifies {first}, and the node tables are named {listed(types)}.")
    return {first: types[first], **types}


def _labels(
    table: Table, name: str | None, settings: CellSettings, stored: Stored | None, workspace: Workspace
) -> tuple[np.ndarray, list[str]]:
    """Class numbers and the classes' names, or floats and no names."""
    if name and settings.unlabelled == ["auto"]:
        is_number = (stored or settings).target_kind == "number"
        marks = [] if is_number else unlabelled_marks(table[name], stored.classes if stored else [])
        settings = replace(settings, unlabelled=marks)
        if marks:
            say(f"The label {listed(marks)} marks nodes to predict. 'dataset.unlabelled=[]' makes it a class.")
    if stored and stored.target_kind == "number":
        return np.full(table.height, np.nan) if name is None else read_numbers(table, name, settings), []
    if stored is None:
        if (numbers := numeric_target(table, str(name), settings)) is not None:
            return numbers, []
        labels = LabelColumn(table, str(name), settings)
        labels.check_learnable()
        return labels.numbered(labels.names, labels.multilabel, workspace), labels.names
    if name is None:
        shape = (table.height, len(stored.classes)) if stored.multilabel else (table.height,)
        return np.full(shape, UNLABELLED, np.int8), stored.classes
    return LabelColumn(table, name, settings).numbered(stored.classes, stored.multilabel, workspace), stored.classes


def _check_named_columns(features: Collection[Features], table: Table, settings: CellSettings) -> None:
    for setting in ("ignore", "keep", "numbers", "categories", "texts", "vectors"):
        for name in getattr(settings, setting):
            if not any(each.find(name) for each in features):
                table.require(name, f"dataset.{setting}")


def check_settings(types: Collection[str], settings: CellSettings, stored: Stored | None) -> None:
    if stored is None:
        return
    if set(stored.types) != set(types):
        raise FarhopError(f"The model was trained on the node types {listed(stored.types)}, not {listed(types)}.")
    if stored.structural != (settings.features == STRUCTURAL):
        how = "with" if stored.structural else "without"
        raise FarhopError(f"The model was trained {how} dataset.features=structural.")
    encoders = (encoder for fitted in stored.types.values() for encoder in fitted.columns.values())
    for model in {encoder.model for encoder in encoders if isinstance(encoder, Sentences)} - {settings.text_model}:
        raise FarhopError(
            f"The run embedded its texts with {model}. If you trust that model, add dataset.text_model={model}."
        )
