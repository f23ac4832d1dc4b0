"""Features computed from the edges alone, by spreading a random vector from each node."""

from collections.abc import Iterator

import numpy as np
import torch

from farhop.data.arrays import computed, fingerprint, key_of, row_pieces, row_spans
from farhop.data.graph import Graph
from farhop.data.progress import progress
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.workspace import Workspace

STRUCTURAL = "structural"
WIDTH = 128
HOPS = 24
# Directions weaker than this share of the strongest are rounding errors, or a graph with fewer nodes than columns.
FLOOR = 1e-8


def structural_features(graph: Graph, keys: np.ndarray, workspace: Workspace) -> np.ndarray:
    r"""Shape (N, WIDTH + 1): the rows of :math:`Y (Y^T Y)^{-1/2}` at one length, and the standardised log degree.

    :math:`Y = (S + I / 2)^K R` is one pass of subspace iteration, so it spans nearly the leading eigenvectors of
    :math:`S = (D + \tau)^{-1/2} A (D + \tau)^{-1/2}`. The mean degree :math:`\tau` keeps small components from taking
    them all. R holds signs drawn from each node's key. Unlike eigenvectors, which may turn or swap, the result changes
    little when the graph does, so a trained model still understands a grown graph.
    """
    graph = graph.weighted("none")
    name = f"structural-{key_of(graph.key, fingerprint(keys), WIDTH, HOPS)}"
    description, shape = f"structural features of {graph.num_nodes:,} nodes", (graph.num_nodes, WIDTH + 1)
    return computed(workspace.cache.fetch_rows(name, description, shape, _pieces(graph, keys, workspace)), name)


def _pieces(graph: Graph, keys: np.ndarray, workspace: Workspace) -> Iterator[np.ndarray]:
    workspace.require_memory(4 * 4 * graph.num_nodes * WIDTH, "dataset.features=structural")
    walk = Propagator(graph, operator_named("dad"), workspace, WIDTH * HOPS)
    degrees = walk.adjacency.in_degrees().astype(np.float32)[:, None]
    spread = _spread(walk, keys, np.sqrt(degrees / (degrees + max(degrees.mean(), 1))))
    strengths, directions = np.linalg.eigh(sum(piece.T.astype(np.float64) @ piece for piece in row_pieces(spread)))
    whitening = directions / np.sqrt(strengths + FLOOR * strengths[-1]) @ directions.T
    log_degrees = np.log1p(degrees) - np.log1p(degrees).mean()
    log_degrees /= log_degrees.std() or 1
    for rows in row_spans(*spread.shape):
        white = spread[rows] @ whitening
        lengths = np.linalg.norm(white, axis=1, keepdims=True).clip(min=np.finfo(np.float64).tiny)
        yield np.hstack([white / lengths * WIDTH**0.5, log_degrees[rows]])


def _spread(walk: Propagator, keys: np.ndarray, damping: np.ndarray) -> np.ndarray:
    hop = walk.hop
    x, scales = hop.load(_signs(keys)), hop.load(damping)
    scaled, spare = torch.empty_like(x), torch.empty_like(x)
    with progress("Computing structural features", HOPS) as bar:
        for _ in range(HOPS):
            x.mul_(0.5).addcmul_(hop.step(torch.mul(x, scales, out=scaled), out=spare), scales)
            bar.advance()
    del scaled, spare
    return x.cpu().numpy()[hop.rows_of(np.arange(len(keys)))]


def _signs(keys: np.ndarray) -> np.ndarray:
    """Shape (N, WIDTH), from the bits of SplitMix64."""
    steps = np.arange(1, WIDTH // 64 + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = keys.astype(np.uint64)[:, None] + steps
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return 2 * np.unpackbits(mixed.astype("<u8").view(np.uint8), axis=1).astype(np.int8) - 1
