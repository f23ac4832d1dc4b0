"""A generated graph of any size, with skewed degrees, communities and shuffled node ids."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from farhop.data.arrays import row_spans, spans
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import MAX_NODES, Graph
from farhop.data.workspace import Workspace

Share = Annotated[float, Interval(ge=0, le=1)]
EDGES_AT_ONCE = 2**20
COMMUNITIES_PER_CLASS = 4


class Communities:
    """Equal communities, each of one class. Edges and features come in pieces, for graphs beyond memory."""

    def __init__(self, nodes: int, communities: int, classes: int, seed: int) -> None:
        self._nodes, self._communities, self._classes, self._seed = nodes, communities, classes, seed
        # The node in slot s belongs to community s % communities. Low slots get the most edges.
        self._node_in_slot = np.random.default_rng([seed, 0]).permutation(nodes).astype(np.int32)
        self.community = np.empty(nodes, np.int32)
        self.community[self._node_in_slot] = np.arange(nodes, dtype=np.int32) % communities
        self.labels = self.community % classes

    def edges(self, count: int, within: float) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self._seed, 1])
        for span in spans(count, EDGES_AT_ONCE):
            size = span.stop - span.start
            community = random.integers(self._communities, size=(size, 2))
            community[:, 1] = np.where(random.random(size) < within, community[:, 0], community[:, 1])
            members = (self._nodes - community - 1) // self._communities + 1
            # Squaring makes a node's degree fall as 1/sqrt(rank): a power law with exponent 3.
            rank = (random.random((size, 2)) ** 2 * members).astype(np.int64)
            yield self._node_in_slot[rank * self._communities + community]

    def features(self, width: int, noise: float) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self._seed, 2])
        centres = random.standard_normal((self._classes, width), np.float32)
        for rows in row_spans(self._nodes, width):
            signal = centres[self.labels[rows]]
            yield (signal + noise * random.standard_normal(signal.shape, np.float32)) / (1 + noise**2) ** 0.5


def load(
    workspace: Workspace,
    nodes: Annotated[int, Interval(ge=3, le=MAX_NODES)],
    degree: NonNegativeFloat,
    features: PositiveInt | Literal["structural"],
    classes: Annotated[int, Interval(ge=2)],
    communities: PositiveInt | None,
    within: Share,
    noise: NonNegativeFloat,
    train: Share,
    valid: Share,
    seed: NonNegativeInt,
) -> Dataset:
    communities = communities or min(COMMUNITIES_PER_CLASS * classes, nodes)
    if not classes <= communities <= nodes:
        raise FarhopError(
            f"dataset.communities={communities} must lie between dataset.classes={classes} and dataset.nodes={nodes}."
        )
    num_edges = int(nodes * degree / 2)
    width = features if isinstance(features, int) else 0
    workspace.require_memory(16 * num_edges + nodes * (8 * width + 48), "Generating this graph", "lower dataset.nodes")
    source = Communities(nodes, communities, classes, seed)
    shuffled = np.random.default_rng([seed, 3]).permutation(nodes)
    splits = np.split(shuffled, [round(nodes * train), round(nodes * (train + valid))])
    edges = np.concatenate([np.empty((0, 2), np.int32), *source.edges(num_edges, within)])
    return Dataset(
        graph=Graph(edges, nodes, undirected=True),
        features=np.concatenate(list(source.features(width, noise))) if width else None,
        labels=source.labels,
        num_classes=classes,
        train=splits[0],
        valid=splits[1],
        test=splits[2],
        generated=True,
    )
