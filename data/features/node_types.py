"""One feature matrix for a typed graph, some of whose types have no features or narrower ones."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch

from farhop.data.arrays import computed, fingerprint, is_computed, row_pieces, row_spans
from farhop.data.errors import FarhopError
from farhop.data.features.entity_embeddings import learn_embeddings
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.typed_features import TypedFeatures, id_rows
from farhop.data.workspace import Workspace


def joined(features: TypedFeatures, fill: Fill, workspace: Workspace) -> np.ndarray:
    """Narrower types are widened by a fixed random matrix, as in NARS. With `ids` they are padded with zeros."""
    graph, given = features.graph, features.by_type
    assert graph.schema
    types, width = graph.schema.node_spans, features.shape[1]
    if not given and not features.filling:
        raise FarhopError("No node type has features to average. Set dataset.fill.method=complex.")

    def padded() -> Iterator[np.ndarray]:
        for name, count in graph.schema.nodes.items() if graph.schema else ():
            own: Any = given[name] if name in given else id_rows(np.arange(count), width).tocsr()
            for rows in row_spans(count, width):
                yield np.pad(own[rows], [(0, 0), (0, width - own.shape[1])]) if name in given else own[rows].toarray()

    def pieces() -> Iterator[np.ndarray]:
        workspace.require_memory(2 * features.nbytes, "Filling in the features")
        known = dict(given)
        if fill.method in ("complex", "transe") and features.missing:
            table = learn_embeddings(graph, fill.method, fill.embedding)[0].numpy()
            known |= {name: table[types[name]] for name in features.missing}
        known = {name: _widened(matrix, width) for name, matrix in known.items()}
        known = _with_neighbour_means(graph, known)
        for name in types:
            yield from row_pieces(known[name])

    entry, description = f"typed-features-{features.name(fingerprint)}", f"the features of {len(types)} node types"
    rows = workspace.cache.fetch_rows(
        entry, description, features.shape, padded() if fill.method == "ids" else pieces()
    )
    # Neighbours' means are sums in a fixed order, which every machine rounds alike.
    is_exact = all(matrix.shape[1] == width and not is_computed(matrix) for matrix in given.values())
    return rows if is_exact and not features.filling else computed(rows, features.name())


def _widened(matrix: np.ndarray, width: int) -> np.ndarray:
    matrix = np.asarray(matrix, np.float32)
    if matrix.shape[1] == width:
        return matrix
    return matrix @ np.random.default_rng(0).uniform(-0.5, 0.5, (matrix.shape[1], width)).astype(np.float32)


def _with_neighbour_means(graph: Graph, known: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In each round, the types next to those with features take their neighbours' mean."""
    assert graph.schema
    schema, node_spans = graph.schema, graph.schema.node_spans
    while missing := [name for name in schema.nodes if name not in known]:
        totals: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for (source, _, target), span in schema.edge_spans.items():
            ends = graph.edges[span] - [node_spans[source].start, node_spans[target].start]
            for sender, receiver, (senders, receivers) in [(source, target, ends.T), (target, source, ends.T[::-1])]:
                if sender in known and receiver in missing:
                    shape = (schema.nodes[receiver], schema.nodes[sender])
                    links = scipy.sparse.csr_array((np.ones(len(ends), np.float32), (receivers, senders)), shape)
                    sums, degrees = totals.get(receiver, (0, 0))
                    totals[receiver] = sums + links @ known[sender], degrees + links.sum(axis=1)
        if not totals:
            raise FarhopError(
                f"No relation leads from {missing[0]} to a type with features. Set dataset.fill.method=complex."
            )
        known = known | {name: sums / np.maximum(degrees, 1)[:, None] for name, (sums, degrees) in totals.items()}
    return known


def read_features(folder: Path, name: str) -> np.ndarray:
    paths = [path for path in (folder / f"{name}.npy", folder / f"{name}.pt") if path.is_file()]
    if len(paths) != 1:
        raise FarhopError(f"dataset.fill.folder={folder} must hold either {name}.npy or {name}.pt.")
    try:
        if paths[0].suffix == ".npy":
            return np.asarray(np.load(paths[0], mmap_mode="r"))
        return torch.load(paths[0], map_location="cpu", weights_only=True).detach().float().numpy()
    except (ValueError, EOFError, AttributeError, RuntimeError, pickle.UnpicklingError) as error:
        raise FarhopError(f"{paths[0]} is damaged, or holds more than one matrix of numbers.") from error
