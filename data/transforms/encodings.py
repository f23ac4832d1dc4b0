"""Columns that say where a node lies in the graph. They ignore the edges' directions, weights and types."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveInt

from farhop.data.arrays import computed, fingerprint, key_of, portable_name, row_spans, spans
from farhop.data.dataset import Dataset
from farhop.data.features.appended import UNDIRECTED, spectral_embedding
from farhop.data.graph import Graph, Sight
from farhop.data.progress import progress
from farhop.data.propagation.adjacency import build_adjacency
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.data.workspace import Workspace

PROBES_AT_ONCE = 64


def laplacian(dataset: Dataset, workspace: Workspace, width: PositiveInt) -> Dataset:
    """The Laplacian is regularised, or a graph's small components would take all of the first eigenvectors."""
    graph = dataset.graph.weighted("none")
    compute = partial(spectral_embedding, graph, workspace, width, "transform=laplacian")
    return _with_columns(dataset, workspace, "eigenvectors", width, compute, graph.key)


def random_walk(
    dataset: Dataset,
    workspace: Workspace,
    sight: Sight | None,
    width: Annotated[int, Field(ge=1, le=1000)],
    probes: PositiveInt,
) -> Dataset:
    """With a `sight`, the walks take its edges alone."""
    graph = dataset.graph.weighted("none")
    if sight:
        graph = Graph(graph.edges[sight.edges_of(graph)], graph.num_nodes)
    compute = partial(return_chances, graph, workspace, width, probes)
    return _with_columns(dataset, workspace, "random walks", width, compute, graph.key, probes)


def return_chances(graph: Graph, workspace: Workspace, steps: int, probes: int) -> np.ndarray:
    r"""Shape (N, steps): the diagonals of :math:`(D^{-1} A)^k`, which are those of :math:`(D^{-1/2} A D^{-1/2})^k`.

    Each node puts a random sign into one of `probes` columns, and reads what comes back to it there. Only nodes of one
    component that share a column disturb each other, and their signs make that error zero on average.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    nodes = graph.num_nodes
    size = 4 * nodes * (2 * PROBES_AT_ONCE + steps) + 16 * UNDIRECTED.most_arcs(graph)
    workspace.require_memory(size, "transform=random_walk")
    index = build_adjacency(graph, UNDIRECTED, workspace)
    components = connected_components(csr_array((np.ones(index.num_arcs), index.sources, index.offsets), (nodes,) * 2))[
        1
    ]
    probes = min(probes, int(np.bincount(components).max()))
    column_of = torch.from_numpy(components.argsort(kind="stable").argsort() % probes)
    signs = torch.from_numpy(np.random.default_rng(0).choice(np.array([-1, 1], np.float32), nodes))
    hop, chances = SparseHop(index, exponent=0.5), torch.empty(nodes, steps)
    with progress("Computing random-walk encodings", probes) as bar:
        for block in spans(probes, PROBES_AT_ONCE):
            (rows,) = torch.where((block.start <= column_of) & (column_of < block.stop))
            own, (x, spare) = column_of[rows] - block.start, torch.zeros(2, nodes, block.stop - block.start)
            x[rows, own] = signs[rows]
            for step in range(steps):
                x, spare = hop.step(x, out=spare), x
                chances[rows, step] = x[rows, own] * signs[rows]
            bar.advance(block.stop - block.start)
    return chances.numpy()


def _with_columns(
    dataset: Dataset, workspace: Workspace, kind: str, width: int, compute: Callable[[], np.ndarray], *sources: Any
) -> Dataset:
    """The new columns are cached apart too, so that other features beside them do not compute them again."""
    own, nodes, key = dataset.features, dataset.graph.num_nodes, key_of(kind, width, *sources)
    names = [*dataset.column_names, *[f"({kind})"] * width]

    def columns() -> Iterator[np.ndarray]:
        yield compute()

    fetch = workspace.cache.fetch_rows
    rows = new = fetch(f"encoding-{key}", f"{width} columns of {kind} for {nodes:,} nodes", (nodes, width), columns())
    if own is not None:
        pieces = (np.hstack([own[span], new[span]]) for span in row_spans(nodes, len(names)))
        name = f"appended-{key_of(fingerprint(own), fingerprint(new))}"
        rows = fetch(name, f"the features of {nodes:,} nodes, with {kind}", (nodes, len(names)), pieces)
    features = computed(rows, portable_name(own), key)
    return dataset.unchecked(features=features, feature_names=names, features_see_edges=True)
