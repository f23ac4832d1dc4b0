"""Means along metapaths. A path's hop is A_1 A_2 ... A_k X: each A is one step's mean, and X the end type's columns."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.arrays import fingerprint, key_of, row_spans, spans
from farhop.data.cache import EntryWriter
from farhop.data.graph import Direction, Graph
from farhop.data.progress import progress
from farhop.data.propagation.feature_hops import in_range
from farhop.data.propagation.label_hops import Labels, cross_fitting
from farhop.data.schema import Metapath, Schema, Step
from farhop.data.tensors import as_tensor
from farhop.data.workspace import Workspace

# A step holds what it reads and what it writes. The third is for the results and the pieces in flight.
COPIES = 3
# The index of an edge, in both directions, while it is sorted.
BYTES_PER_EDGE = 40
# In classes. With its folds side by side a wider one would take the memory that the results need.
WIDEST_LABEL_BLOCK = 16


@dataclass(frozen=True, eq=False)
class MetapathHops:
    """The hops of a graph's classified nodes. Only the types along a path are ever held, a block of columns at a time.

    Args:
        direction: Whom a node hears along a relation within one type. The others lead from one type to the other.
        drop_rate: The share of the edges that each step leaves out at random.
    """

    graph: Graph
    workspace: Workspace
    direction: Direction = "undirected"
    drop_rate: float = 0.0
    _links: dict[Step, Any] = field(default_factory=dict)
    _means: dict[Step, Any] = field(default_factory=dict, init=False)

    @property
    def schema(self) -> Schema:
        return self.graph.schema or Schema.of_one_type(self.graph.num_nodes, self.graph.num_edges)

    def thinned(self, rate: float) -> "MetapathHops":
        return replace(self, drop_rate=rate)

    def links(self, step: Step) -> Any:
        """A row for each node that takes the step. Repeated edges count once, unless they have weights."""
        if step not in self._links:
            schema, (source, _, target) = self.schema, step.relation
            span, nodes, weights = schema.edge_spans[step.relation], schema.node_spans, self.graph.weights
            ends = tuple(self.graph.edges[span, side] - nodes[end].start for side, end in enumerate((source, target)))
            values = np.ones(len(ends[0]), np.float32) if weights is None else weights[span]
            links = scipy.sparse.coo_array((values, ends), (schema.nodes[source], schema.nodes[target]))
            if source == target and self.direction == "undirected":
                links = links + links.T
            elif (self.direction == "in") if source == target else (step.end == source):
                links = links.T
            self._links[step] = links = links.tocsr()
            if weights is None:
                links.data[:] = 1
        return self._links[step]

    def means(self, step: Step) -> Any:
        """`links` with rows that sum to 1, or to 0 for a node without any."""
        if step not in self._means:
            links = self.links(step)
            values = links.data * (torch.rand(links.nnz) >= self.drop_rate).numpy() if self.drop_rate else links.data
            means = scipy.sparse.csr_array((values, links.indices, links.indptr), links.shape)
            totals = means.sum(axis=1)
            means.data = (values / np.where(totals > 0, totals, 1).repeat(np.diff(links.indptr))).astype(np.float32)
            self._means[step] = means
        return self._means[step]

    def walk(self, path: Metapath, x: Tensor, rows: np.ndarray | None = None) -> Tensor:
        """From values at the path's end to their means at its start, for these `rows` or all."""
        for step in path[:0:-1]:
            x = _product(self.means(step), x)
        if not path:
            return x if rows is None else x[rows]
        return _product(self.means(path[0]) if rows is None else self.means(path[0])[rows], x)

    def features(self, path: Metapath, values: Any) -> list[np.ndarray]:
        """The cached hop of the end type's `values`, as blocks of columns. There is one block if it fits."""
        if not path:
            return [values]
        dtype, rows = np.dtype(self.workspace.hop_dtype), self.graph.num_classified

        def build(entry: EntryWriter) -> None:
            for block in self._blocks(values.shape[1]):
                x, first = self.walk(path[1:], dense(values[:, block])), self.means(path[0])
                pieces = (_product(first[span], x).numpy() for span in row_spans(rows, x.shape[1]))
                checked = map(partial(in_range, dtype=dtype, hop=len(path)), pieces)
                entry.stream(str(len(entry.arrays)), (rows, x.shape[1]), dtype, checked)

        description = f"the means along {'-'.join(step.end for step in path)} of {rows:,} nodes"
        return list(self.workspace.cache.fetch(self._entry(path, values), description, build).values())

    def disk_bytes(self, path: Metapath, values: Any) -> int:
        if not path or self.workspace.cache.has(self._entry(path, values)):
            return 0
        return self.graph.num_classified * values.shape[1] * np.dtype(self.workspace.hop_dtype).itemsize

    def labels(self, paths: Sequence[Metapath], labels: Labels, folds: int) -> list[np.ndarray]:
        """One matrix of shape (classified nodes, C) for each path, cross-fitted as in `LabelHops`."""
        rows, classes = self.graph.num_classified, labels.rows.shape[1]
        parts: list[Any] = list(cross_fitting(labels.nodes, rows, folds))
        weights = torch.stack([each for _, each in parts], dim=1).unsqueeze(2)  # (rows, folds, 1)
        hops = torch.empty(len(paths), rows, classes)
        blocks = list(self._blocks(classes, folds, WIDEST_LABEL_BLOCK))
        with progress("Propagating labels", len(blocks) * len(paths)) as bar:
            for block in blocks:
                # The folds travel side by side.
                x = torch.zeros(rows, folds, block.stop - block.start)
                for fold, (members, _) in enumerate(parts):
                    x[labels.nodes[members], fold] = labels.rows[members, block]
                for path, hop in zip(paths, hops, strict=True):
                    hop[:, block] = self.walk(path, x.flatten(1)).view_as(x).mul_(weights).sum(dim=1)
                    bar.advance()
        return list(hops.numpy())

    def cached_labels(self, paths: Sequence[Metapath], labels: Labels, folds: int) -> list[np.ndarray]:
        """For training labels, which a run's candidates and stages share."""

        def build(entry: EntryWriter) -> None:
            for index, hop in enumerate(self.labels(paths, labels, folds)):
                entry.save(str(index), hop)

        known = map(fingerprint, (labels.nodes.numpy(), labels.rows.numpy()))
        name = f"metapath-labels-{key_of(self.graph.key, self.direction, paths, folds, *known)}"
        return list(self.workspace.cache.fetch(name, f"the labels along {len(paths)} metapaths", build).values())

    def _entry(self, path: Metapath, values: Any) -> str:
        parts = [values.data, values.indices, values.indptr] if scipy.sparse.issparse(values) else [values]
        settings = self.graph.key, self.direction, path, self.workspace.hop_dtype, values.shape
        return f"metapath-{key_of(*settings, *map(fingerprint, parts))}"

    def _blocks(self, width: int, copies: int = 1, widest: int = sys.maxsize) -> Iterator[slice]:
        index, column = BYTES_PER_EDGE * self.graph.num_edges, 4 * COPIES * copies * max(self.schema.nodes.values())
        self.workspace.require_memory(index + column, "Propagating along metapaths")
        return spans(width, min(widest, (self.workspace.block_memory - index) // column))


def dense(values: Any) -> Tensor:
    return as_tensor(np.ascontiguousarray(values.toarray() if scipy.sparse.issparse(values) else values))


def _product(means: Any, x: Tensor) -> Tensor:
    indices, offsets, values = map(torch.from_numpy, (means.indices, means.indptr, means.data))
    return F.embedding_bag(indices, x, offsets, mode="sum", per_sample_weights=values, include_last_offset=True)
