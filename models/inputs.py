"""What a model consumes. It holds one of these as `inputs`, and the runner builds the matching view."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from farhop.data.schema import Metapath

# Node data that a view puts on a DGLGraph: which of several graphs a node is in, and in a block its true degree.
GRAPH_ID = "graph_id"
DEGREE = "degree"
# For a model that asks: dgl.NTYPE and dgl.ETYPE, as dgl.to_homogeneous names them, and each node's date.
NODE_TYPE = RELATION = "_TYPE"
TIME = "time"
# Edge data: an arc's weight, and with model.direction=both whether it runs along its edge (1) or against it (2).
WEIGHT = "weight"
DIRECTION = "direction"
# Edge data for a module that asks: the numbers on an arc's edge.
EDGE_ATTRIBUTES = "attributes"


@dataclass(frozen=True)
class LabelInputs:
    """Propagated labels T^k Y, for k = `hops` alone or, with `every_hop`, for k = 1..`hops`.

    With more than one fold they are cross-fitted: no node's row depends on its own label.
    """

    hops: int
    operator: str = "da"
    every_hop: bool = False
    folds: int = 1


@dataclass(frozen=True)
class HopInputs:
    """Precomputed hops. The model is called as `model(hops)`, or `model(hops, labels)` if it asks for labels.

    Args:
        hops: K. `hops` has shape (K + 1, B, F), and `labels` (kept label hops, B, C).
        operator: The name of T.
        exponent: Replaces the operator's r in T = D^(r-1) A D^(-r).
        weights: Fixed weights for hops 0..K. `hops` is then their weighted sum, of shape (1, B, F).
        limit: Append the limit of T^k X to `hops`.
        subsets: On a typed graph, S lists of relations' names. `hops` then has shape (K + 1, S, B, F).
        sparse_features: Its one matrix goes straight to `ops.linear`, or without hops to `ops.dropout`, so it may be
            sparse rows.
    """

    hops: int
    operator: str = "gcn"
    exponent: float | None = None
    weights: tuple[float, ...] | None = None
    limit: bool = False
    labels: LabelInputs | None = None
    subsets: tuple[tuple[str, ...], ...] | None = None
    sparse_features: bool = False


@dataclass(frozen=True)
class MetapathInputs:
    """Means along metapaths. The model is called as `model(hops)`, or `model(hops, labels)` if it has label paths.

    Args:
        paths, widths: `hops` is a list with a matrix (B, width) for each. The empty path is the node itself.
        labels, folds: `labels` has shape (label paths, B, C), and is cross-fitted.
    """

    paths: tuple[Metapath, ...]
    widths: tuple[int, ...]
    labels: tuple[Metapath, ...]
    folds: int


@dataclass(frozen=True)
class GraphInputs:
    """The whole graph. The model is called as `model(dgl_graph, features)` and returns (N, C).

    It is symmetrised, unless `model.direction` says otherwise. A weighted one has `edata["weight"]`.

    If the dataset has several graphs, `dgl_graph` holds some of them, and `ndata["graph_id"]` tells them apart.

    Args:
        self_loops: Give every node exactly one.
        sparse_features: The model also takes `SparseRows` as features, when they are mostly zeros.
        typed: The graph has `ndata[dgl.NTYPE]` and `edata[dgl.ETYPE]`. A self-loop's type is 0, and relation r's is
            2r + 1 forwards and 2r + 2 backwards. All edges of an untyped graph have type 1.
        timed: The graph has `ndata["time"]`.
    """

    self_loops: bool = True
    sparse_features: bool = False
    typed: bool = False
    timed: bool = False


@dataclass(frozen=True, kw_only=True)
class LayeredInputs(GraphInputs):
    """What a `LayeredModel` consumes: the whole graph, or sampled blocks.

    Args:
        depth, width: The number of layers, and the width of their outputs.
        local: A layer reads only a node's neighbours, so they can be sampled.
        arc_floats, node_floats: What a layer keeps for each arc and node, beyond what its matrices imply.
        kept_layers: How many earlier outputs are still needed while a layer is computed, besides its input.
    """

    depth: int
    width: int
    local: bool = True
    arc_floats: int = 0
    node_floats: int = 0
    kept_layers: int = 1


@dataclass(frozen=True, kw_only=True)
class ModuleInputs(LayeredInputs):
    """What an adapted module consumes. Its layers cannot be run apart, and its `depth` is 0 if unknown.

    Args:
        blocks: A sample is a block for each layer, and not one subgraph.
        attributes: The graph has `edata[EDGE_ATTRIBUTES]`, if the edges have any.
    """

    blocks: bool = False
    attributes: bool = False
    uses_dgl: bool = False


@dataclass(frozen=True, kw_only=True)
class TwoHopInputs(GraphInputs):
    """The whole graph, for a model that indexes the pairs of nodes two hops apart, and keeps `width` floats a node."""

    width: int


@dataclass(frozen=True)
class SpreadInputs:
    """Training labels spread with restarts, of shape (B, C). No features are read."""

    operator: str
    alpha: float
    rounds: int


@dataclass(frozen=True)
class SummaryInputs:
    """A node's own columns and summaries of its neighbourhood, for boosted trees. The graph may have no features.

    Args:
        hops: How far the means over neighbours reach.
        components: The model cuts the features' means to this many columns, and does without their extremes.
    """

    hops: int
    labels: LabelInputs | None
    components: int | None


@dataclass(frozen=True)
class MetapathSummaryInputs(MetapathInputs):
    """For boosted trees on a typed graph. They keep fewer columns of a hop that has `wide_from`."""

    wide_from: int


# A model's name with any overrides, or the same as a mapping.
Member = str | dict[str, Any]
# `model.minutes=auto` keeps the time for each node as it is on the largest ordinary graph.
NODES_IN_A_MINUTE, EDGES_LIKE_A_NODE, MOST_MINUTES = 40_000, 25, 60


@dataclass(frozen=True)
class MemberInputs:
    """The predictions of an ensemble's members."""

    members: tuple[Member, ...]


@dataclass(frozen=True)
class PortfolioInputs(MemberInputs):
    """The predictions of those members that suit the data and the time. `Portfolio` explains the arguments."""

    follow_ups: tuple[Member, ...]
    minutes: float | Literal["auto"] | None
    for_few_labels: tuple[str, ...]
    scout_of: tuple[tuple[str, str], ...]

    def seconds(self, nodes: int, edges: int) -> float:
        """The limit for one seed."""
        if self.minutes == "auto":
            return 60 * min(max(1, (nodes + edges / EDGES_LIKE_A_NODE) / NODES_IN_A_MINUTE), MOST_MINUTES)
        return 60 * (self.minutes or math.inf)


@runtime_checkable
class HasParameterGroups(Protocol):
    """A model that gives some parameters optimiser settings of their own."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """As torch's optimisers take them. What a group leaves unsaid comes from `train.*`."""


@runtime_checkable
class HasPhases(Protocol):
    """A model that changes during training. It keeps its phase in a buffer, so that checkpoints hold it."""

    def enter_phase_of(self, epoch: int) -> None:
        """Epochs count from 0."""
