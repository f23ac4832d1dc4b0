"""The features of a typed graph, each type's in its own columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from farhop.data.arrays import LazyMatrix, key_of, portable_name
from farhop.data.graph import Graph, Sight, mixed_bits
from farhop.data.schema import Schema

COLUMNS_OF_AN_ID = 4


@dataclass(frozen=True, eq=False)
class TypedFeatures(LazyMatrix):
    """What `typed_dataset` gives as `Dataset.features`.

    It also acts as one (N, F) array, in which narrower types are widened and the others filled in. That array is
    built only when its values are first read, which a model of metapaths never does.

    Args:
        by_type: A float32 matrix for each type that has features, in the graph's order. The others take no memory.
        merge: Builds the one array.
        filling: How it fills in the other types, if not by their neighbours' mean: the method and its settings.
    """

    graph: Graph
    by_type: dict[str, np.ndarray]
    merge: Callable[["TypedFeatures"], np.ndarray]
    filling: tuple[str, dict[str, Any]] | None = None

    def join(self, by_type: Mapping[str, np.ndarray]) -> "TypedFeatures":
        """With other matrices, such as scaled ones."""
        return replace(self, by_type=dict(by_type))

    @property
    def missing(self) -> list[str]:
        assert self.graph.schema
        return [name for name in self.graph.schema.nodes if name not in self.by_type]

    @property
    def is_learnt(self) -> bool:
        """From all the edges. Only the merged array has such embeddings."""
        return bool(self.filling and self.filling[0] != "ids")

    def name(self, name_of: Any = portable_name) -> str:
        contents = {name: name_of(matrix) for name, matrix in self.by_type.items()}
        return key_of(self.graph.key, contents, self.filling or False)

    @cached_property
    def source(self) -> str:
        """Its `portable_name`."""
        return key_of("computed", self.name())

    @cached_property
    def whole(self) -> np.ndarray:
        return self.merge(self)

    @property
    def widths(self) -> list[int]:
        return [matrix.shape[1] for matrix in self.by_type.values()]

    @property
    def shape(self) -> tuple[int, int]:
        return self.graph.num_nodes, max([*self.widths, self.filling[1]["width"] if self.filling else 1])


def merged(features: Any, sight: Sight | None = None) -> Any:
    """A real array in the place of `TypedFeatures`. With a `sight`, types are filled in along its edges alone."""
    if not isinstance(features, TypedFeatures):
        return features
    if sight and features.missing and not features.filling:
        features = replace(features, graph=features.graph.bare.only(np.flatnonzero(sight.edges_of(features.graph))))
    return features.whole


def by_type(features: np.ndarray | None, schema: Schema) -> dict[str, np.ndarray]:
    """One matrix for a whole graph gives each type its rows."""
    if isinstance(features, TypedFeatures) and not features.is_learnt:
        return features.by_type
    return {} if features is None else {name: features[span] for name, span in schema.node_spans.items()}


def with_widths(schema: Schema | None, features: np.ndarray | None, width: int | None) -> Schema | None:
    """As a model gets it. The types of one matrix all have its `width`."""
    if schema and isinstance(features, TypedFeatures) and not features.is_learnt:
        return replace(schema, widths=dict(zip(features.by_type, features.widths, strict=True)))
    return replace(schema, widths=dict.fromkeys(schema.nodes, width)) if schema and width else schema


def id_rows(keys: np.ndarray, width: int) -> Any:
    """Sparse rows that are nearly orthogonal, as one-hot rows are. Each follows from its node's key alone, so they take
    a fixed width however many nodes there are, and hold when the graph grows."""
    bits = mixed_bits(mixed_bits(keys.astype(np.uint64))[:, None] + np.arange(1, COLUMNS_OF_AN_ID + 1, dtype=np.uint64))
    values = np.where(bits.ravel() >> np.uint64(63), 1, -1).astype(np.float32) / COLUMNS_OF_AN_ID**0.5
    places = np.arange(len(keys)).repeat(COLUMNS_OF_AN_ID), (bits.ravel() % np.uint64(width)).astype(np.int32)
    return scipy.sparse.csc_array((values, places), (len(keys), width))
