"""The sizes that a dataset was published with: to check data against, and to stand in for data that is absent."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from farhop.data import Graph, Schema
from farhop.data.arrays import placeholder
from farhop.data.dataset import SPLITS, Dataset
from farhop.data.features.appended import width_with
from farhop.data.features.structural import STRUCTURAL, WIDTH
from farhop.data.typed_features import TypedFeatures
from farhop.runner.config import catalog
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.validation import StrictSettings


class Official(StrictSettings):
    """A dataset's published sizes. conf/official.yaml explains the fields."""

    nodes: int
    edges: int
    features: int
    classes: int
    split: list[int] | None = None
    undirected: bool = False
    content: str | None = None
    types: dict[str, int] = Field(default_factory=dict)
    relations: dict[str, int] = Field(default_factory=dict)
    widths: dict[str, int] = Field(default_factory=dict)

    def width(self, section: dict[str, Any], of_file: int | None) -> int:
        """Of the features that a dataset's config leads to."""
        return width_with(DatasetSource(section).appended, self._own_width(section, of_file))

    def _own_width(self, section: dict[str, Any], of_file: int | None) -> int:
        fill = section.get("fill") or {}
        if section.get("features"):
            return WIDTH + 1 if section["features"] == STRUCTURAL else of_file or self.features
        is_learnt = fill.get("method") in ("complex", "transe")
        return max(self.features, fill["embedding"]["width"]) if is_learnt else self.features

    def placeholders(self, width: int) -> Dataset:
        """A dataset of these sizes, which takes no memory for its edges, features or labels."""
        relations: Any = {tuple(name.split()): count for name, count in self.relations.items()}
        schema = Schema(self.types, relations) if self.types else None
        graph = Graph(placeholder((self.edges, 2), np.int32), self.nodes, self.undirected, schema)
        labels = placeholder((self.nodes,), np.int32)
        if schema:
            labels = np.where(np.arange(self.nodes) < graph.num_classified, 0, -1)
        parts = np.split(np.arange(sum(self.split)), np.cumsum(self.split[:2])) if self.split else ()
        split: dict[str, Any] = dict(zip(SPLITS, parts, strict=False))
        features: Any = placeholder((self.nodes, width), np.float32)
        if self.widths and width == self.features:
            by_type = {name: placeholder((self.types[name], own), np.float32) for name, own in self.widths.items()}
            features = TypedFeatures(graph, by_type, lambda typed: placeholder(typed.shape, np.float32))
        return Dataset(graph=graph, features=features, labels=labels, num_classes=self.classes, **split)

    def differences(self, dataset: Dataset, width: int, has_own_features: bool) -> list[str]:
        split = [len(getattr(dataset, name)) for name in SPLITS] if dataset.has_split else None
        sizes = {
            "nodes": (dataset.graph.num_nodes, self.nodes),
            "edges": (dataset.graph.num_edges, self.edges),
            "features": (width if dataset.features is None else dataset.features.shape[1], width),
            "classes": (dataset.num_classes, self.classes),
            "split": (split, self.split),
        }
        found = [f"{has} for its {name}, not {official}" for name, (has, official) in sizes.items() if has != official]
        if not found and has_own_features and self.content not in (None, dataset.key):
            return ["the right sizes, but not the content of the published files"]
        return found


def official_of(name: Any) -> Official | None:
    return Official(**_sizes()[name]) if name in _sizes() else None


@cache
def _sizes() -> dict[str, Any]:
    return catalog.content_of(catalog.BUILT_IN / "official.yaml")
