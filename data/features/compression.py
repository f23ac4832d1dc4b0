"""Wide, sparse features in a few dense columns, where held-out labels show that nothing is lost.

The basis is a smooth function of the data, with no sign or order left to rounding, so all machines find the same one.
"""

from collections.abc import Callable
from functools import cache as cached
from functools import cached_property

import numpy as np
import scipy.sparse

from farhop.data.arrays import fingerprint, key_of, row_spans
from farhop.data.cache import EntryWriter
from farhop.data.propagation.adjacency import Adjacency, positive
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.propagator import Propagator
from farhop.data.sparse_features import sparse_of
from farhop.data.workspace import Workspace

# They are tried in turn, each on features that are at least so many times as wide.
WIDTHS, LEAST_SHRINKING = (128, 512), 4
POWER_STEPS, NEIGHBOURS_WEIGHT = 3, 4
# The probe holds out fifths of the labels until it has enough nodes. Of many classes, it learns random mixtures.
FOLDS, ENOUGH_HELD_OUT, MOST_TARGETS, PROBE_STEPS = 5, 2000, 8, 24
# Of the variance that the probe explains, the share that it may lose beyond a standard error.
TOLERANCE = 0.03

Map = Callable[[np.ndarray], np.ndarray]


def basis_for(features: np.ndarray, walk: Propagator, labels: Labels, width: int | None) -> np.ndarray | None:
    """Of shape (F, width). Without a `width` the labels decide. None keeps the features as they are."""
    cache, key = walk.workspace.cache, key_of(walk.key, fingerprint(features))
    sparse = cached(lambda: sparse_of(features))
    finder = cached(lambda: _Finder(sparse(), walk.adjacency))

    def basis_of(width: int) -> np.ndarray:
        def build(entry: EntryWriter) -> None:
            walk.workspace.require_memory(24 * width * sum(features.shape), "Compressing the features")
            entry.save("basis", finder().basis(width))

        return np.array(cache.fetch(f"basis-{key_of(key, width)}", f"a basis of {width} components", build)["basis"])

    def choose(entry: EntryWriter) -> None:
        found = None if sparse() is None else width or finder().narrowest(known[0], known[1], basis_of)
        entry.save("width", np.array([found or 0]))

    known = labels.nodes.numpy(), labels.rows.float().numpy()
    name = f"components-{key_of(key, width or [*map(fingerprint, known)])}"
    chosen = int(cache.fetch(name, "the number of components", choose)["width"][0])
    return basis_of(chosen) if chosen else None


def compressed(features: np.ndarray, basis: np.ndarray, workspace: Workspace) -> np.ndarray:
    rows, shape = getattr(features, "matrix", features), (len(features), basis.shape[1])
    pieces = (rows[span] @ basis.astype(np.float32) for span in row_spans(*shape))
    name = f"compressed-{key_of(fingerprint(features), fingerprint(basis))}"
    return workspace.cache.fetch_rows(name, f"{shape[0]:,} rows of {shape[1]} components", shape, pieces)


class _Finder:
    """Finds bases for one graph's features."""

    def __init__(self, features: scipy.sparse.csr_array, adjacency: Adjacency) -> None:
        self._x, self._adjacency = features, adjacency

    @cached_property
    def _hop(self) -> scipy.sparse.csr_array:
        arcs = self._adjacency
        scales = positive(arcs.in_degrees()).astype(np.float32) ** -0.5
        entries = scales[arcs.sources] * scales[arcs.targets()]
        return scipy.sparse.csr_array((entries, arcs.sources, arcs.offsets), (arcs.num_nodes, arcs.num_nodes))

    def basis(self, width: int) -> np.ndarray:
        """It spans about the leading singular vectors of the features and their first hop. No label takes part."""
        x, hop, generator = self._x, self._hop, np.random.default_rng(0)
        basis = generator.standard_normal((x.shape[1], width), np.float32)
        for _ in range(POWER_STEPS):
            mapped = x @ basis
            product = x.T @ (mapped + NEIGHBOURS_WEIGHT * (hop @ (hop @ mapped)))
            # The second term keeps the rank, also with fewer nodes than columns.
            basis = _orthonormal(product + (1e-4 * np.linalg.norm(product) / np.linalg.norm(basis) or 1) * basis)
        # Each column then mixes strong and weak directions, so that dropout cannot take a strong one away.
        turned = basis.astype(np.float64) @ _orthonormal(generator.standard_normal((width, width)))
        return turned.astype(np.float16)  # Every run stores it.

    def narrowest(self, nodes: np.ndarray, labels: np.ndarray, basis_of: Callable[[int], np.ndarray]) -> int | None:
        """The first of `WIDTHS` on which a linear probe does as well as on all columns. `labels` has a row for each."""
        x, hop, probe = self._x, self._hop, _Probe(labels)
        of_nodes, to_nodes = x[nodes], hop[nodes]

        def forwards(weights: np.ndarray) -> np.ndarray:
            own, near, far = np.split(weights, 3)
            return of_nodes @ own + to_nodes @ (x @ near + hop @ (x @ far))

        def backwards(errors: np.ndarray) -> np.ndarray:
            near = to_nodes.T @ errors
            return np.concatenate([of_nodes.T @ errors, x.T @ near, x.T @ (hop @ near)])

        on_all = probe.errors(forwards, backwards)
        for width in (each for each in WIDTHS if LEAST_SHRINKING * each <= x.shape[1]):
            mapped = x @ basis_of(width).astype(np.float32)
            rows = np.hstack([mapped[nodes], to_nodes @ mapped, to_nodes @ (hop @ mapped)])
            lost = probe.errors(rows.__matmul__, rows.T.__matmul__) - on_all
            if lost.mean() <= TOLERANCE * max(0, 1 - on_all.mean()) + lost.std() / np.sqrt(len(lost)):
                return width
        return None


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Gram and Schmidt's result, by Cholesky's factor."""
    wide = columns.astype(np.float64)
    return (wide @ np.linalg.inv(np.linalg.cholesky(wide.T @ wide)).T).astype(columns.dtype)


class _Probe:
    """Cross-validated least squares by conjugate gradients. Stopping at the best step is its only regulariser."""

    def __init__(self, labels: np.ndarray) -> None:
        generator, centred = np.random.default_rng(0), labels - labels.mean(axis=0)
        if centred.shape[1] > MOST_TARGETS:
            centred = centred @ _orthonormal(generator.standard_normal((centred.shape[1], MOST_TARGETS)))
        centred /= np.sqrt(np.square(centred).sum(axis=1).mean()) or 1
        folds = min(FOLDS, -(-FOLDS * ENOUGH_HELD_OUT // len(labels)))
        fold = generator.permutation(len(labels)) % FOLDS
        # Each fold has columns of its own, so that all are fitted at once.
        self._is_held_out = fold[:, None] == np.arange(folds).repeat(centred.shape[1])
        self._targets, self._scored = np.tile(centred, folds).astype(np.float32), fold < folds

    def errors(self, forwards: Map, backwards: Map) -> np.ndarray:
        """Each held-out node's squared error, as a share of the labels' variance."""
        rest, is_learnt = self._targets.copy(), ~self._is_held_out
        found, direction, last = [np.square(rest * self._is_held_out).sum(axis=1)], np.float32(0), np.float32(1)
        for _ in range(PROBE_STEPS):
            slope = backwards(rest * is_learnt)
            size = np.square(slope).sum(axis=0) + np.float32(1e-20)
            direction, last = slope + size / last * direction, size
            change = forwards(direction)
            rest -= change * (size / (np.square(change * is_learnt).sum(axis=0) + size * np.float32(1e-6)))
            found.append(np.square(rest * self._is_held_out).sum(axis=1))
        return min(found, key=np.sum)[self._scored]
