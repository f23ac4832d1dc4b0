"""`dataset.append`: columns computed from the graph, beside the dataset's own, as in Correct & Smooth's base models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import comb
from typing import Literal

import numpy as np

from farhop.data.arrays import computed, fingerprint, key_of, portable_name, row_spans
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.propagation.adjacency import build_adjacency
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.tensors import as_tensor
from farhop.data.workspace import Workspace

Appended = Literal["diffusion", "spectral"]
DIFFUSION_STEPS = 10
EIGENVECTORS = 128
TOLERANCE = 1e-6
# ARPACK's basis, the result and its copies, in multiples of the result.
COPIES = 5
UNDIRECTED = operator_named("dad").structure


def width_with(kinds: Sequence[Appended], width: int) -> int:
    added = {"diffusion": width, "spectral": EIGENVECTORS}
    return width + sum(added[kind] for kind in set(kinds))


def with_appended(dataset: Dataset, kinds: Sequence[Appended], workspace: Workspace) -> Dataset:
    """The order of the columns is fixed: the dataset's own, diffusion, spectral."""
    graph, own = dataset.graph.weighted("none"), dataset.features
    if own is None and "diffusion" in kinds:
        raise FarhopError(f"dataset.append=diffusion needs node features, but {dataset.why_no_features}.")
    shape = graph.num_nodes, width_with(kinds, 0 if own is None else own.shape[1])

    def pieces() -> Iterator[np.ndarray]:
        parts = [] if own is None else [own]
        if "diffusion" in kinds:
            parts.append(diffused(graph, parts[0], workspace))
        if "spectral" in kinds:
            parts.append(spectral_embedding(graph, workspace))
        for rows in row_spans(*shape):
            yield np.hstack([part[rows] for part in parts])

    settings = sorted(set(kinds)), DIFFUSION_STEPS, EIGENVECTORS
    name = f"appended-{key_of(graph.key, fingerprint(own), *settings)}"
    description = f"the features of {shape[0]:,} nodes, with {' and '.join(kinds)} columns"
    stored = workspace.cache.fetch_rows(name, description, shape, pieces())
    rows = computed(stored, graph.key, portable_name(own), *settings)
    names = dataset.column_names
    if "diffusion" in kinds:
        names += [f"{column} (diffused)" for column in names]
    names += ["(eigenvectors)"] * (shape[1] - len(names))
    return replace(dataset, features=rows, features_see_edges=True, feature_names=names)


def diffused(graph: Graph, features: np.ndarray, workspace: Workspace) -> np.ndarray:
    r""":math:`((I + \hat S) / 2)^K X`, where :math:`\hat S` is the operator `gcn`."""
    workspace.require_memory(4 * features.nbytes, "dataset.append=diffusion")
    hop = Propagator(graph, operator_named("gcn"), workspace, features.shape[1] * DIFFUSION_STEPS).hop
    weights = [comb(DIFFUSION_STEPS, step) / 2**DIFFUSION_STEPS for step in range(DIFFUSION_STEPS + 1)]
    rows = as_tensor(hop.rows_of(np.arange(graph.num_nodes))).to(hop.device)
    return hop.weighted_sum(hop.load(features), weights, rows).cpu().numpy()


def spectral_memory(graph: Graph, width: int = EIGENVECTORS) -> int:
    return 8 * COPIES * width * graph.num_nodes + 16 * UNDIRECTED.most_arcs(graph)


def spectral_embedding(
    graph: Graph, workspace: Workspace, width: int = EIGENVECTORS, setting: str = "dataset.append=spectral"
) -> np.ndarray:
    r"""Shape (N, width): an orthonormal basis of the leading eigenvectors of

    .. math::
        (D + \tau)^{-1/2} (A + \tfrac{\tau}{N} 1 1^T) (D + \tau)^{-1/2}

    with :math:`\tau` the mean degree. A solver's signs are arbitrary, so the basis is rotated towards the rows that a
    pivoted QR picks, which depend on the subspace alone.
    """
    from scipy.linalg import polar, qr
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator, eigsh

    nodes = graph.num_nodes
    if nodes <= width or not graph.num_edges:
        raise FarhopError(f"{setting} needs edges, and more than {width} nodes. Leave it out.")
    workspace.require_memory(spectral_memory(graph, width), setting)
    index = build_adjacency(graph, UNDIRECTED, workspace)
    adjacency = csr_array((np.ones(index.num_arcs), index.sources, index.offsets), shape=(nodes, nodes))
    mean_degree = index.num_arcs / nodes
    scale = (index.in_degrees() + mean_degree) ** -0.5

    def apply(vector: np.ndarray) -> np.ndarray:
        scaled = scale * vector
        return scale * (adjacency @ scaled + mean_degree * scaled.mean())

    say(f"Finding {width} eigenvectors over {nodes:,} nodes.")
    operator, start = LinearOperator((nodes, nodes), apply, dtype=float), np.random.default_rng(0).normal(size=nodes)
    vectors = eigsh(operator, width, which="LA", v0=start, tol=TOLERANCE)[1]
    pivots = qr(vectors.T, mode="r", pivoting=True)[1][:width]
    return vectors @ polar(vectors[pivots].T)[0]
