"""A node table's feature matrix: its encoded columns side by side, then what `dataset.features` names."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse
from pydantic import BaseModel

from farhop.data.arrays import computed, fingerprint, is_computed, key_of, portable_name
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError
from farhop.data.features.files import feature_file, read_indices, read_matrix
from farhop.data.features.structural import STRUCTURAL
from farhop.data.progress import say
from farhop.data.tables.cells import Cells
from farhop.data.tables.encoders import Block, Categories, Encoder, Numbers, Sentences, Vectors, Words
from farhop.data.tables.kinds import Kind, gives_away, kind_of
from farhop.data.tables.nodes import NodeIndex
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.table import Table, listed, natural_order
from farhop.data.workspace import Workspace

# Hops are dense, so beyond this many values `max_columns=auto` compresses the sparse columns.
COMPRESS_FROM_VALUES = 2**25
AUTO_COLUMNS = 256
ROWS_CHECKED_FOR_LEAKS = 5000


class Fitted(BaseModel):
    """How one node table's columns are encoded.

    Args:
        file: What fills the gaps of a dense feature file, or the width of a sparse one.
    """

    columns: dict[str, Encoder]
    file: Vectors | int | None = None


class Features:
    """Builds a table's features. `fitted` and `projection` are what a run stores. Without them, `fit` comes first."""

    def __init__(self, table: Table, nodes: NodeIndex, settings: CellSettings, workspace: Workspace) -> None:
        self._table, self._nodes, self._settings, self._workspace = table, nodes, settings, workspace
        self._cells = Cells(table, settings.decimal)
        self._path = None if settings.features in (None, STRUCTURAL) else feature_file(str(settings.features))
        self._file = None if self._path is None else self._read_file(self._path)

    def fit(self, taken: Collection[str]) -> Fitted:
        """On every column that is not `taken` for another purpose, in an order that does not depend on the file's."""
        table, settings = self._table, self._settings
        named: dict[str, Kind] = {
            found: kind
            for kind in ("numbers", "categories", "texts", "vectors")
            for name in getattr(settings, kind)
            if (found := table.find(name))
        }
        left_out = {*taken, *map(table.find, settings.ignore)}
        names = sorted(set(table.names) - left_out, key=lambda name: natural_order(table.keys[name]))
        by_kind: dict[Kind, list[str]] = defaultdict(list)
        columns = {}
        for name in names:
            by_kind[kind := named.get(name) or kind_of(self._cells, name)].append(name)
            if encoder := self._encoder(name, kind):
                columns[table.keys[name]] = encoder
        if ids := by_kind.pop("id", None):
            say(
                f"Warning: {listed(ids)} in {table.path} looks like an id, so it is no feature. "
                "To use it, name it in dataset.numbers, dataset.categories or dataset.texts."
            )
        parts = [f"{kind}: {listed(names)}" for kind, names in by_kind.items()]
        if self._file is not None:
            parts.append(f"{self._file.shape[1]:,} columns of {self._path}")
        if parts:
            say(f"Features of {table.path.name}: {'; '.join(parts)}.")
        file = self._file
        return Fitted(
            columns=columns,
            file=None if file is None else Vectors.fit(file) if isinstance(file, np.ndarray) else file.shape[1],
        )

    def blocks(self, fitted: Fitted) -> tuple[list[np.ndarray], scipy.sparse.csr_array | None]:
        """The dense blocks, and the sparse ones joined."""
        table, blocks = self._table, []
        for key, encoder in fitted.columns.items():
            if (name := table.find(key)) is None:
                raise FarhopError(f"{table.path} has no column {key}, which the model was trained on. Add it.")
            blocks.append(encoder.apply(self._cells, name, self._workspace))
        if (fitted.file is None) != (self._file is None):
            had = "without a" if fitted.file is None else "with a"
            raise FarhopError(f"The model was trained {had} feature file. Set dataset.features to match.")
        if fitted.file is not None:
            blocks.append(self._file_block(fitted.file))
        sparse = [block for block in blocks if not isinstance(block, np.ndarray) and block.shape[1]]
        dense = [block for block in blocks if isinstance(block, np.ndarray)]
        return dense, scipy.sparse.hstack(sparse, format="csr", dtype=np.float32) if sparse else None

    def projection(self, sparse: scipy.sparse.csr_array | None) -> np.ndarray | None:
        """Onto the leading singular vectors, or None where the columns stay as they are."""
        limit = self._settings.max_columns
        if sparse is None or limit is None or (limit == "auto" and np.prod(sparse.shape) <= COMPRESS_FROM_VALUES):
            return None
        if sparse.shape[1] <= (width := AUTO_COLUMNS if limit == "auto" else limit):
            return None
        self._workspace.require_memory(16 * (width + 10) * sum(sparse.shape), "Compressing the features")

        def build(entry: EntryWriter) -> None:
            from sklearn.utils.extmath import randomized_svd

            # Half precision, because every run stores it.
            entry.save("columns", randomized_svd(sparse, width, n_iter=4, random_state=0)[2].T.astype(np.float16))

        say(f"Compressing {sparse.shape[1]:,} sparse columns to {width:,}. dataset.max_columns=null keeps them all.")
        name = f"projection-{_svd_key(sparse, width)}"
        return np.array(self._workspace.cache.fetch(name, "a truncated SVD", build)["columns"])

    def warn_of_leaks(self, fitted: Fitted, labels: np.ndarray) -> None:
        if labels.ndim > 1:
            return
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:ROWS_CHECKED_FOR_LEAKS]
        for key, encoder in fitted.columns.items():
            name = self._table.require(key, "")
            if isinstance(encoder, Numbers):
                values = encoder.apply(self._cells, name, self._workspace)[rows, 0]
            elif isinstance(encoder, Categories | Words) and self._table[name].dtype == pl.String:
                values = self._table[name][rows].rank("dense").fill_null(0).to_numpy()
            else:
                continue
            if gives_away(values, labels[rows]):
                say(
                    f"Warning: the column {name} of {self._table.path} gives the label away. "
                    f"If it is not known before the label is, set dataset.ignore={name}."
                )

    def _encoder(self, name: str, kind: Kind) -> Encoder | None:
        if kind in ("numbers", "dates"):
            return Numbers.fit(self._cells, name, "numbers" if kind == "numbers" else "dates")
        if kind == "vectors":
            return Vectors.fit(self._cells.vectors(name))
        if kind == "categories":
            return Categories.fit(self._cells, name)
        if kind == "texts":
            model = self._settings.text_model
            return Sentences(model=model) if model else Words.fit(self._cells, name)
        return None

    def _read_file(self, path: Path) -> Block:
        ids, order = self._nodes.ids, self._settings.feature_rows
        if path.suffix.lower() == ".json":
            return read_indices(path, len(ids), lambda keys: self._nodes.numbers(pl.Series(keys)))
        matrix, numbers = read_matrix(path, len(ids)), ids.cast(pl.Int64, strict=False)
        are_rows = not numbers.has_nulls() and (numbers.sort() == pl.int_range(len(ids), eager=True)).all()
        if order == "id" and not are_rows:
            raise FarhopError(f"dataset.feature_rows=id needs the ids 0 to {len(ids) - 1}, and the table has others.")
        if order == "auto" and are_rows and not numbers.is_sorted():
            raise FarhopError(
                f"The ids of {self._table.path} are out of order, so row i of {path} may belong to the node with id i "
                "or to the table's row i. Set dataset.feature_rows=id or table."
            )
        return matrix[numbers.to_numpy()] if order == "id" else matrix

    def _file_block(self, fitted: Vectors | int) -> Block:
        matrix, width = self._file, fitted if isinstance(fitted, int) else len(fitted.means)
        assert matrix is not None
        assert self._path
        if self._path.suffix.lower() == ".json":
            # Its width is only that of the largest index in use.
            matrix.resize((matrix.shape[0], width))
        if matrix.shape[1] != width:
            raise FarhopError(f"{self._path} has {matrix.shape[1]:,} columns, and the model was trained on {width:,}.")
        if isinstance(fitted, int):
            return scipy.sparse.csr_array(np.nan_to_num(matrix) if isinstance(matrix, np.ndarray) else matrix)
        self._workspace.require_memory(8 * matrix.shape[0] * width, f"Reading {self._path}")
        return fitted.filled(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def joined(
    dense: list[np.ndarray], sparse: scipy.sparse.csr_array | None, projection: np.ndarray | None, workspace: Workspace
) -> np.ndarray | None:
    blocks = dense
    if sparse is not None:
        width = (sparse if projection is None else projection).shape[1] + sum(block.shape[1] for block in dense)
        workspace.require_memory(8 * sparse.shape[0] * width, "The feature matrix", "lower dataset.max_columns")
        if projection is None:
            blocks = [*dense, sparse.toarray()]
        else:
            blocks = [*dense, computed(sparse @ projection.astype(np.float32), _svd_key(sparse, projection.shape[1]))]
    return side_by_side(blocks) if sum(block.shape[1] for block in blocks) else None


def side_by_side(blocks: list[np.ndarray]) -> np.ndarray:
    matrix = np.concatenate([np.asarray(block) for block in blocks], axis=1)
    return computed(matrix, *map(portable_name, blocks)) if any(map(is_computed, blocks)) else matrix


def _svd_key(sparse: scipy.sparse.csr_array, width: int) -> str:
    return key_of(sparse.shape, width, *map(fingerprint, (sparse.data, sparse.indices, sparse.indptr)))
