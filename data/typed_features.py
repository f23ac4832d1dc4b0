"""The features of a typed graph, each type's in its own columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from farhop.data.arrays import key_of, portable_name
from farhop.data.graph import Graph


@dataclass(frozen=True, eq=False)
class TypedFeatures(NDArrayOperatorsMixin):
    """What `typed_dataset` gives as `Dataset.features`.

    It also acts as one (N, F) array, in which narrower types are widened and the others filled in. That array is
    built only when its values are first read, which a model of metapaths never does.

    Args:
        by_type: A float32 matrix for each type that has features, in the graph's order. The others take no memory.
        merge: Builds the one array.
        learnt: The method and the settings of the embeddings that it fills in, if it learns any.
    """

    graph: Graph
    by_type: dict[str, np.ndarray]
    merge: Callable[["TypedFeatures"], np.ndarray]
    learnt: tuple[str, dict[str, Any]] | None = None
    dtype, ndim = np.dtype(np.float32), 2

    def join(self, by_type: Mapping[str, np.ndarray]) -> "TypedFeatures":
        """With other matrices, such as scaled ones."""
        return replace(self, by_type=dict(by_type))

    @property
    def missing(self) -> list[str]:
        assert self.graph.schema
        return [name for name in self.graph.schema.nodes if name not in self.by_type]

    def name(self, name_of: Any = portable_name) -> str:
        contents = {name: name_of(matrix) for name, matrix in self.by_type.items()}
        return key_of(self.graph.key, contents, self.learnt or False)

    @cached_property
    def source(self) -> str:
        """Its `portable_name`."""
        return key_of("computed", self.name())

    @cached_property
    def merged(self) -> np.ndarray:
        return self.merge(self)

    @property
    def shape(self) -> tuple[int, int]:
        widths = [matrix.shape[1] for matrix in self.by_type.values()]
        return len(self), max([*widths, self.learnt[1]["width"] if self.learnt else 1])

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def nbytes(self) -> int:
        return 4 * self.size

    def __len__(self) -> int:
        return self.graph.num_nodes

    def __getitem__(self, index: Any) -> Any:
        return self.merged[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.merged, dtype) if copy else np.asarray(self.merged, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(merged, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self.merged, name)


def merged(features: Any) -> Any:
    """A real array in the place of `TypedFeatures`."""
    return features.merged if isinstance(features, TypedFeatures) else features


def by_type(features: np.ndarray | None, graph: Graph) -> dict[str, np.ndarray]:
    """One matrix for a whole typed graph gives each type its rows."""
    assert graph.schema
    if isinstance(features, TypedFeatures):
        return features.by_type
    return {} if features is None else {name: features[span] for name, span in graph.schema.node_spans.items()}
