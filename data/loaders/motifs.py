"""The motif-count task of Mostafa and Nassar (2020), generated. No local rule solves it.

A graph is a chain of elements: a red node with a green leaf, a red node with a blue leaf, or a spacer. A red node
has label 1 if its motif is the more frequent one in its graph. Features are one-hot colours.
"""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from pydantic import NonNegativeInt

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.targets import UNLABELLED
from farhop.data.workspace import Workspace

# An element is named by its leaf's colour.
GREEN, BLUE, SPACER, RED = range(4)
BYTES_PER_ELEMENT = 200
Graphs = Annotated[int, Interval(ge=1, le=10**6)]


def load(
    workspace: Workspace,
    elements: Annotated[int, Interval(ge=2, le=10**4)],
    train_graphs: Graphs,
    valid_graphs: Graphs,
    test_graphs: Graphs,
    seed: NonNegativeInt,
) -> Dataset:
    count = train_graphs + valid_graphs + test_graphs
    # Without ties and mirror images, at least a third of all chains remain.
    if count > 3**elements // 4:
        raise FarhopError(
            f"Chains of {elements} elements give {3**elements // 4:,} distinct graphs, not {count:,}. "
            "Raise dataset.elements, or ask for fewer graphs."
        )
    workspace.require_memory(BYTES_PER_ELEMENT * count * elements, "Generating these graphs", "ask for fewer")
    chains = _distinct_chains(count, elements, np.random.default_rng(seed))
    commoner = np.where((chains == GREEN).sum(axis=1) > (chains == BLUE).sum(axis=1), GREEN, BLUE)

    kinds, graph = chains.ravel(), np.arange(count).repeat(elements)
    red, linked = np.flatnonzero(kinds != SPACER), np.flatnonzero(graph[1:] == graph[:-1])
    leaves = len(kinds) + np.arange(len(red))
    colours = np.concatenate([np.where(kinds == SPACER, SPACER, RED), kinds[red]])
    labels = np.full(len(colours), UNLABELLED)
    labels[red] = kinds[red] == commoner[graph[red]]
    edges = np.concatenate([np.stack([linked, linked + 1], axis=1), np.stack([red, leaves], axis=1)])
    train, valid, test = np.split(red, np.searchsorted(graph[red], [train_graphs, train_graphs + valid_graphs]))
    return Dataset(
        graph=Graph(edges, len(colours), undirected=True),
        features=np.eye(4, dtype=np.float32)[colours],
        labels=labels,
        num_classes=2,
        train=train,
        valid=valid,
        test=test,
        graph_ids=np.concatenate([graph, graph[red]]),
        inductive=True,
        metric="balanced_accuracy",
        generated=True,
    )


def _distinct_chains(count: int, elements: int, random: np.random.Generator) -> np.ndarray:
    """No chain equals another or its mirror image, so a test graph is never a training graph."""
    found: dict[bytes, np.ndarray] = {}
    while len(found) < count:
        for chain in random.integers(3, size=(count, elements), dtype=np.int8):
            if (chain == GREEN).sum() != (chain == BLUE).sum():
                found.setdefault(min(chain.tobytes(), chain[::-1].tobytes()), chain)
    return np.stack(list(found.values())[:count])
