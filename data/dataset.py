"""The one type that every loader returns, checked on entry."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import scipy

from farhop.data.arrays import (
    LazyMatrix,
    StoredArray,
    checked_sparse,
    fingerprint,
    is_computed,
    key_of,
    portable_name,
    text_keys,
)
from farhop.data.errors import FarhopError, suggest
from farhop.data.graph import Graph, Sight, check_node_ids
from farhop.data.sparse_features import as_features
from farhop.data.targets import (
    MULTI_LABEL,
    NUMBER,
    SINGLE_LABEL,
    UNLABELLED,
    MetricName,
    TargetKind,
    TargetType,
    checked_labels,
    checked_numbers,
)
from farhop.data.typed_features import TypedFeatures

SPLITS = ("train", "valid", "test")
# Begins the key of a dataset whose types keep their own columns.
BY_TYPE = "t"
_NOT_GIVEN = np.empty(0, np.int64)


class Split(NamedTuple):
    """Node ids. The three are disjoint, and all their nodes are labelled."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


class Encoding(NamedTuple):
    """How a user's data became features and classes. A run stores it, to read other data alike."""

    text: str
    arrays: dict[str, np.ndarray]


# What a dataset is read with: a run's encoding, None for a run that has none, or one that is fitted now.
Reading = Encoding | Literal["fit"] | None


class Hidden(NamedTuple):
    """A dataset whose encoders were fitted on the first of some sights, and any other features that each sight has."""

    dataset: "Dataset"
    features: tuple[np.ndarray, ...] = ()


Hiding = Callable[[Sequence[Sight]], Hidden]


def remembering(hiding: Hiding) -> Hiding:
    """A run's candidates all ask for the same sights."""
    last: dict[str, Hidden] = {}

    def remembered(sights: Sequence[Sight]) -> Hidden:
        if (key := key_of([(fingerprint(sight.nodes), sight.before) for sight in sights])) not in last:
            last.clear()
            last[key] = hiding(sights)
        return last[key]

    return remembered


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """A graph with its features, labels and published splits.

    Args:
        graph: The edges.
        features: Shape (N, F), or None. A SciPy matrix stays sparse. It and `TypedFeatures` then act as such an array.
        labels: Class numbers of shape (N,), or for a multi-label task zeros and ones of shape (N, C). A node
            without a label has -1 or NaN, throughout its row.
        num_classes: Given outright, since a class may be absent from any split.
        target_kind: With `number`, the task is regression: `labels` are any numbers or NaN, and `num_classes` is 1.
        train, valid, test: The public split, as in `Split`. Leave all three out if there is none.
        fixed_splits: Further published splits, which runs take in turn.
        graph_ids: Shape (N,), when the nodes form several separate graphs: which one each belongs to.
        inductive: Training does not see the test nodes, unless the user says otherwise.
        metric: The usual score. Without one it is accuracy, micro-F1 for a multi-label task, or R² for a number.
        ogb_name: The OGB dataset whose Evaluator computes the accuracy.
        generated: The graph is made up, which every result then says.
        why_no_features: Shown to a user whose model needs the features that are absent.
        read_times: Gives each node's date as a number, such as its year, or NaN. Called only if a run needs dates.
        read_texts: Likewise gives each node's text, which may be empty.
        derived_types: The node types whose features were computed from the whole graph.
        features_see_edges: All features were.
        own_width: If only some were, how many of the classified nodes' first columns were not.
        node_ids, class_names: What predictions call each node and class, in place of its number.
        feature_names: What `task=explain` calls each of the F columns. Those of one name count as one.
        stratify: A split that is drawn for lack of any other takes the same share of each class.
        direction_matters: If some edges lack their reverse, `model.direction=auto` chooses on validation. By
            default it does for a user's graph, unless all edges follow the order of the ids.
        is_own: Set by the runner for a user's own work. A benchmark keeps its usual protocol.
        encoding, time_unit, hiding, edge_values: Set by farhop for a user's data. Dates are `days` since 1970.
    """

    graph: Graph
    features: np.ndarray | None
    labels: np.ndarray
    num_classes: int
    train: np.ndarray = field(default_factory=lambda: _NOT_GIVEN)
    valid: np.ndarray = field(default_factory=lambda: _NOT_GIVEN)
    test: np.ndarray = field(default_factory=lambda: _NOT_GIVEN)
    fixed_splits: Sequence[Split] = ()
    graph_ids: np.ndarray | None = None
    inductive: bool = False
    metric: MetricName | None = None
    ogb_name: str | None = None
    generated: bool = False
    why_no_features: str = "the dataset has none"
    read_times: Callable[[], np.ndarray] | None = None
    read_texts: Callable[[], Sequence[str]] | None = None
    derived_types: Sequence[str] = ()
    features_see_edges: bool = False
    own_width: int | None = None
    node_ids: Sequence[str] | None = None
    class_names: Sequence[str] | None = None
    feature_names: Sequence[str] | None = None
    stratify: bool = False
    encoding: Encoding | None = None
    target_kind: TargetKind = "classes"
    direction_matters: bool | None = None
    is_own: bool = False
    time_unit: Literal["days", "number"] | None = None
    hiding: Hiding | None = None
    edge_values: Any = None

    def __post_init__(self) -> None:
        nodes = self.graph.num_nodes
        # What comes from the cache was checked on its way in.
        if scipy.sparse.issparse(self.features):
            object.__setattr__(self, "features", _checked_sparse_features(self.features, nodes))
        if self.features is not None and not isinstance(self.features, StoredArray | LazyMatrix):
            features = np.ascontiguousarray(self.features, dtype=np.float32)
            if features.ndim != 2 or len(features) != nodes or not features.size:
                raise FarhopError(f"{nodes:,} nodes need features of shape ({nodes}, F), not {features.shape}.")
            check_finite(features, "The feature matrix")
            object.__setattr__(self, "features", self.features if is_computed(self.features) else features)
        if self.target_kind not in get_args(TargetKind):
            raise FarhopError(f"target_kind is classes or number, not {self.target_kind}.")
        if not isinstance(self.labels, StoredArray):
            check = checked_numbers if self.target_kind == "number" else checked_labels
            object.__setattr__(self, "labels", check(np.asarray(self.labels), nodes, self.num_classes))
        if self.is_labelled(slice(self.graph.num_classified, None)).any():
            raise FarhopError("Only the first node type of a typed graph may have labels.")
        if self.graph_ids is not None:
            object.__setattr__(self, "graph_ids", self._checked_graph_ids())
        if self.metric not in (None, *(metrics := get_args(MetricName))):
            raise FarhopError(f"There is no metric named {self.metric}. {suggest(str(self.metric), metrics)}")
        for name, count in [("node_ids", nodes), ("class_names", self.num_classes)]:
            if (names := getattr(self, name)) is not None:
                object.__setattr__(self, name, names := list(map(str, names)))
                if len(names) != count:
                    raise FarhopError(f"The dataset has {len(names):,} {name}, and needs {count:,}.")
        if self.has_split:
            self._set_split(Split(self.train, self.valid, self.test))

    @property
    def target_type(self) -> TargetType:
        return NUMBER if self.target_kind == "number" else MULTI_LABEL if self.labels.ndim == 2 else SINGLE_LABEL

    @property
    def multilabel(self) -> bool:
        return self.target_type is MULTI_LABEL

    @property
    def column_names(self) -> list[str]:
        """Numbers stand in where there are no `feature_names`, or the features have been replaced since."""
        names, width = self.feature_names, 0 if self.features is None else self.features.shape[1]
        return (
            list(map(str, names))
            if names is not None and len(names) == width
            else [f"feature {n}" for n in range(width)]
        )

    @property
    def has_split(self) -> bool:
        return any(getattr(self, name) is not _NOT_GIVEN for name in SPLITS)

    def is_labelled(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        if self.target_type is NUMBER:
            return ~np.isnan(self.labels[nodes])
        return np.asarray(self.labels[nodes, 0] if self.multilabel else self.labels[nodes]) != UNLABELLED

    def times(self, purpose: str) -> np.ndarray:
        if self.read_times is None:
            raise FarhopError(f"{purpose} needs the nodes' dates, and this dataset has none.")
        return self._times

    def texts(self, purpose: str) -> Sequence[str]:
        if self.read_texts is None:
            raise FarhopError(f"{purpose} needs the nodes' texts, and this dataset has none.")
        if len(texts := self.read_texts()) != self.graph.num_nodes:
            raise FarhopError(f"The dataset has {len(texts):,} texts for {self.graph.num_nodes:,} nodes.")
        return texts

    def seen_in(self, sights: Sequence[Sight]) -> Hidden:
        hidden = self.hiding(sights) if sights and self.hiding else Hidden(self)
        vars(hidden.dataset)["is_own"] = self.is_own
        return hidden

    def with_split(self, split: Split) -> "Dataset":
        """Shares every large array, and checks only the split."""
        other = self.unchecked()
        other._set_split(Split(*split))
        return other

    def with_parts(self, train: np.ndarray, valid: np.ndarray, test: np.ndarray) -> "Dataset":
        """As `with_split`, for sorted ids that the runner has taken from a checked split. A part may be empty."""
        return self.unchecked(train=train, valid=valid, test=test)

    def without_split(self) -> "Dataset":
        return self.with_parts(_NOT_GIVEN, _NOT_GIVEN, _NOT_GIVEN)

    def unchecked(self, **fields: Any) -> "Dataset":
        """As `dataclasses.replace`, for farhop's own values, which need no check."""
        other = copy.copy(self)
        vars(other).pop("key", None)
        vars(other).update(fields)
        return other

    @cached_property
    def key(self) -> str:
        return BY_TYPE * isinstance(self.features, TypedFeatures) + self.key_with(portable_name(self.features))

    def key_with(self, features: str | None) -> str:
        arrays = [self.labels, self.train, self.valid, self.test]
        arrays += [] if self.graph_ids is None else [self.graph_ids]
        # A run's files hold these too, so a renamed node must not find the old run finished.
        encoding = (self.encoding and self.encoding.text) or None
        names = [self.node_ids and fingerprint(self._id_keys), self.class_names, encoding]
        names = names if any(names) else []
        return key_of(self.graph.key, int(self.num_classes), self.ogb_name, features, *map(fingerprint, arrays), *names)

    @cached_property
    def _id_keys(self) -> np.ndarray:
        return text_keys(self.node_ids or ())

    def id_of(self, node: int) -> int | str:
        """What the user calls it."""
        return int(node) if self.node_ids is None else self.node_ids[node]

    def node_keys(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """A number for each of the nodes that stays the same when others are added or the rows are sorted."""
        nodes = np.arange(self.graph.num_nodes) if nodes is None else nodes
        return nodes.astype(np.int64) if self.node_ids is None else self._id_keys[nodes]

    @cached_property
    def _times(self) -> np.ndarray:
        assert self.read_times
        times, nodes = np.asarray(self.read_times()), self.graph.num_nodes
        if times.shape != (nodes,) or times.dtype.kind not in "iuf" or np.isinf(times).any():
            raise FarhopError(f"Dates must be finite numbers of shape ({nodes},), not {times.dtype} {times.shape}.")
        return times.astype(np.float64)

    def _checked_graph_ids(self) -> np.ndarray:
        ids, nodes = np.asarray(self.graph_ids), self.graph.num_nodes
        if ids.shape != (nodes,) or ids.dtype.kind not in "iu":
            raise FarhopError(f"Graph ids must be integers of shape ({nodes},), not {ids.dtype} {ids.shape}.")
        ends = ids[self.graph.edges]
        if len(crossing := np.flatnonzero(ends[:, 0] != ends[:, 1])):
            (source, target), (one, other) = self.graph.edges[crossing[0]], ends[crossing[0]]
            raise FarhopError(f"The edge from node {source} to {target} joins two graphs, {one} and {other}.")
        return np.unique(ids, return_inverse=True)[1].astype(np.int64)

    def _set_split(self, split: Split) -> None:
        for name, ids in zip(SPLITS, split, strict=True):
            object.__setattr__(self, name, self._checked_ids(name, np.asarray(ids)))
        for first, second in combinations(SPLITS, 2):
            if len(shared := np.intersect1d(getattr(self, first), getattr(self, second), assume_unique=True)):
                raise FarhopError(f"Node {shared[0]} is in both the {first} and the {second} split.")

    def _checked_ids(self, name: str, ids: np.ndarray) -> np.ndarray:
        if not ids.size:
            raise FarhopError(f"The {name} split is empty.")
        if ids.ndim != 1 or ids.dtype.kind not in "iu":
            raise FarhopError(f"The {name} split must list node ids, not {ids.dtype} of shape {ids.shape}.")
        check_node_ids(ids, self.graph.num_nodes, f"The {name} split")
        distinct, counts = np.unique(ids, return_counts=True)
        if len(distinct) < len(ids):
            raise FarhopError(f"The {name} split lists node {distinct[counts > 1][0]} more than once.")
        if len(unlabelled := ids[~self.is_labelled(ids)]):
            raise FarhopError(f"Node {unlabelled[0]} is in the {name} split but has no label. Label it or take it out.")
        return distinct.astype(np.int64)


def _checked_sparse_features(matrix: Any, nodes: int) -> Any:
    if matrix.ndim != 2 or matrix.shape[0] != nodes or not matrix.shape[1]:
        raise FarhopError(f"{nodes:,} nodes need features of shape ({nodes}, F), not {matrix.shape}.")
    entries = checked_sparse(matrix).tocoo()
    for row in entries.row[~np.isfinite(entries.data.astype(np.float32))][:1]:
        check_finite(entries.tocsr()[[row]].astype(np.float32).toarray(), "The feature matrix", row)
    return as_features(matrix)


def check_finite(features: np.ndarray, source: str, first_node: int = 0) -> None:
    if not (finite := np.isfinite(features)).all():
        row, column = np.argwhere(~finite)[0]
        raise FarhopError(
            f"{source} has {features[row, column]} for node {first_node + row}, column {column}. "
            "Features must be finite numbers."
        )
