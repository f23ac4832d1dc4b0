"""The one type that every loader returns, checked on entry."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from farhop.data.arrays import StoredArray, fingerprint, key_of
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph, check_node_ids

UNLABELLED = -1
SPLITS = ("train", "valid", "test")


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """
    Args:
        graph: The edges.
        features: Shape (N, F), or None.
        labels: Class numbers of shape (N,). A node without a label has -1 or NaN.
        num_classes: Given outright, since a class may be absent from any split.
        train, valid, test: Node ids. The three are disjoint, and all their nodes are labelled.
        ogb_name: The OGB dataset whose Evaluator scores this one. Otherwise the score is accuracy.
        generated: The graph is made up, which every result then says.
        why_no_features: Shown to a user whose model needs the features that are absent.
    """

    graph: Graph
    features: np.ndarray | None
    labels: np.ndarray
    num_classes: int
    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray
    ogb_name: str | None = None
    generated: bool = False
    why_no_features: str = "the dataset has none"

    def __post_init__(self) -> None:
        nodes = self.graph.num_nodes
        # What comes from the cache was checked on its way in.
        if self.features is not None and not isinstance(self.features, StoredArray):
            features = np.ascontiguousarray(self.features, dtype=np.float32)
            if features.ndim != 2 or len(features) != nodes or not features.size:
                raise FarhopError(f"{nodes:,} nodes need features of shape ({nodes}, F), not {features.shape}.")
            check_finite(features, "The feature matrix")
            object.__setattr__(self, "features", features)
        if not isinstance(self.labels, StoredArray):
            labels = np.asarray(self.labels)
            if labels.shape != (nodes,):
                raise FarhopError(f"{nodes:,} nodes need labels of shape ({nodes},), not {labels.shape}.")
            object.__setattr__(self, "labels", class_numbers(labels, self.num_classes, "The label list"))
        for name in SPLITS:
            object.__setattr__(self, name, self._checked_split(name))
        for first, second in combinations(SPLITS, 2):
            if len(shared := np.intersect1d(getattr(self, first), getattr(self, second))):
                raise FarhopError(f"Node {shared[0]} is in both the {first} and the {second} split.")

    def _checked_split(self, name: str) -> np.ndarray:
        ids = np.asarray(getattr(self, name))
        if not ids.size:
            raise FarhopError(f"The {name} split is empty.")
        if ids.ndim != 1 or ids.dtype.kind not in "iu":
            raise FarhopError(f"The {name} split must list node ids, not {ids.dtype} of shape {ids.shape}.")
        check_node_ids(ids, self.graph.num_nodes, f"The {name} split")
        distinct, counts = np.unique(ids, return_counts=True)
        if len(distinct) < len(ids):
            raise FarhopError(f"The {name} split lists node {distinct[counts > 1][0]} more than once.")
        if len(unlabelled := ids[self.labels[ids] == UNLABELLED]):
            raise FarhopError(f"Node {unlabelled[0]} is in the {name} split but has no label. Label it or take it out.")
        return distinct.astype(np.int64)

    @cached_property
    def key(self) -> str:
        arrays = (self.features, self.labels, self.train, self.valid, self.test)
        return key_of(self.graph.key, int(self.num_classes), self.ogb_name, *map(fingerprint, arrays))


def check_finite(features: np.ndarray, source: str, first_node: int = 0) -> None:
    if not (finite := np.isfinite(features)).all():
        row, column = np.argwhere(~finite)[0]
        raise FarhopError(
            f"{source} has {features[row, column]} for node {first_node + row}, column {column}. "
            "Features must be finite numbers."
        )


def class_numbers(labels: np.ndarray, num_classes: int, source: str, first_node: int = 0) -> np.ndarray:
    """Labels as integers. NaN is masked before the cast, which would turn it into an arbitrary number."""
    if labels.dtype.kind not in "biuf":
        raise FarhopError(f"{source} must hold class numbers, not {labels.dtype}.")
    labels = np.where(np.isnan(labels), UNLABELLED, labels.astype(np.float64))
    if len(stray := np.flatnonzero((labels < UNLABELLED) | (labels >= num_classes) | (labels != labels.round()))):
        raise FarhopError(
            f"{source} gives node {first_node + stray[0]} the label {labels[stray[0]]:g}, "
            f"but classes run from 0 to {num_classes - 1}."
        )
    return labels.astype(np.int32)
