"""Cora, Citeseer and Pubmed with the public split of Yang et al. (2016), from their Python 2 pickles."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from farhop.data.arrays import checked_sparse
from farhop.data.dataset import Dataset
from farhop.data.download import fetch_file, fetch_files
from farhop.data.errors import FarhopError
from farhop.data.formats.reading import parsing
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.geom_gcn import GeomSplits
from farhop.data.loaders.streams import reading
from farhop.data.targets import UNLABELLED
from farhop.data.workspace import Workspace

VALIDATION_NODES = 500
PUBMED_YEARS = np.setdiff1d(np.arange(1964, 2011), [1972])
T = TypeVar("T")


class _SparseFields:
    """Receives a pickled CSR matrix's fields, so that SciPy checks them before it uses them."""


# Each allowed name maps to a stand-in that only holds data. Python 3's spellings allow for re-saved files.
_ALLOWED: dict[str, Any] = {
    "numpy.core.multiarray._reconstruct": lambda *_: np.empty(0),
    "numpy._core.multiarray._reconstruct": lambda *_: np.empty(0),
    "numpy.ndarray": None,
    "numpy.dtype": np.dtype,
    "scipy.sparse.csr.csr_matrix": _SparseFields,
    "scipy.sparse._csr.csr_matrix": _SparseFields,
    "collections.defaultdict": lambda *_: {},
    "__builtin__.list": None,
    "builtins.list": None,
}


class _DataUnpickler(pickle.Unpickler):
    """Builds only the few classes that Planetoid's files need."""

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which no Planetoid file needs")
        return _ALLOWED[f"{module}.{name}"]


def load(
    workspace: Workspace,
    name: str,
    url: str,
    sha256: dict[str, str],
    splits_url: str = "",
    splits_sha256: list[str] | None = None,
    times_url: str = "",
    times_sha256: str = "",
) -> Dataset:
    files = {f"ind.{name}.{part.replace('_', '.')}": digest for part, digest in sha256.items()}
    folder = fetch_files(name, url, files, workspace)

    def read(part: str, convert: Callable[[Any], T]) -> T:
        with parsing(path := folder / f"ind.{name}.{part}", "Planetoid", "Fetch it again"):
            return convert(_content(path))

    known_features, test_features = read("allx", _sparse), read("tx", _sparse)
    known_labels, test_labels = read("ally", _one_hot), read("ty", _one_hot)
    num_train = len(read("y", _one_hot))
    num_nodes, edges = read("graph", _edges)
    test = read("test.index", lambda text: np.array(text.split(), dtype=np.int64))
    check_node_ids(test, num_nodes, str(folder / f"ind.{name}.test.index"))
    if not (
        len(test) == test_features.shape[0] == len(test_labels)
        and known_features.shape[0] == len(known_labels) <= num_nodes
        and known_features.shape[1] == test_features.shape[1]
        and known_labels.shape[1] == test_labels.shape[1]
    ):
        raise FarhopError(
            f"The files in {folder} disagree: test.index lists {len(test)} nodes, tx is {test_features.shape}, "
            f"ty {test_labels.shape}, allx {known_features.shape} and ally {known_labels.shape}. "
            "Fetch them again."
        )

    # Citeseer has ids without a row in any file. They keep zero features and no label.
    described = np.concatenate([np.arange(known_features.shape[0]), test])
    rows = scipy.sparse.vstack([known_features, test_features], format="coo")
    features = scipy.sparse.coo_array((rows.data, (described[rows.row], rows.col)), (num_nodes, rows.shape[1]))
    one_hot = np.concatenate([known_labels, test_labels])
    labels = np.full(num_nodes, UNLABELLED)
    labels[described] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), UNLABELLED)
    return Dataset(
        graph=Graph(edges, num_nodes),
        features=features,
        labels=labels,
        num_classes=one_hot.shape[1],
        train=np.arange(num_train),
        valid=np.arange(num_train, num_train + VALIDATION_NODES),
        test=test,
        fixed_splits=GeomSplits(workspace, name, splits_url, splits_sha256 or [], labels),
        read_times=partial(_pubmed_years, workspace, name, times_url, times_sha256) if times_url else None,
    )


def _pubmed_years(workspace: Workspace, name: str, url: str, sha256: str) -> np.ndarray:
    """The file of Passos et al. (2024) holds the rank of each paper's year."""
    with reading(path := fetch_file(name, url, sha256, workspace)):
        if not np.isin(ranks := np.load(path), np.arange(len(PUBMED_YEARS))).all():
            raise ValueError(f"it must hold ranks from 0 to {len(PUBMED_YEARS) - 1}")
        return PUBMED_YEARS[ranks.astype(np.int64)]


def _content(path: Path) -> Any:
    if path.suffix == ".index":
        return path.read_text(encoding="utf-8-sig")
    with path.open("rb") as file:
        return _DataUnpickler(file, encoding="latin1").load()


def _sparse(sparse: _SparseFields) -> Any:
    fields = vars(sparse)
    matrix = scipy.sparse.csr_matrix((fields["data"], fields["indices"], fields["indptr"]), fields["_shape"])
    return checked_sparse(matrix)


def _one_hot(labels: np.ndarray) -> np.ndarray:
    rows, classes = labels.shape
    return labels.astype(bool).reshape(rows, classes)


def _edges(neighbours: dict[int, list[int]]) -> tuple[int, np.ndarray]:
    """The lists hold both directions, and some neighbours twice."""
    pairs = [(source, target) for target, sources in neighbours.items() for source in sources]
    return len(neighbours), np.unique(np.array(pairs, dtype=np.int64).reshape(-1, 2), axis=0)
