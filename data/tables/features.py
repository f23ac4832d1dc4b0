"""A node table's feature matrix: its encoded columns side by side, then what `dataset.features` names."""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse
from pydantic import BaseModel

from farhop.data.arrays import computed, fingerprint, is_computed, key_of, portable_name
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError
from farhop.data.features.files import SUFFIXES, Block, checked_matrix, feature_file, read_indices, read_matrix
from farhop.data.features.scales import Scales
from farhop.data.features.structural import STRUCTURAL
from farhop.data.formats.frames import is_frame
from farhop.data.formats.reading import existing_file
from farhop.data.held import HELD
from farhop.data.progress import say
from farhop.data.sparse_features import SPARSE_BELOW_DENSITY, as_features
from farhop.data.tables.cells import Cells
from farhop.data.tables.encoders import (
    Categories,
    Codes,
    Encoder,
    Numbers,
    Rows,
    Sentences,
    Vectors,
    Words,
    categories_of,
)
from farhop.data.tables.feature_table import joined_table
from farhop.data.tables.kinds import Kind, code_likeness, drawing_columns, feature_kind, gives_away
from farhop.data.tables.nodes import Nodes
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.sources import held_as, held_frame, open_rows
from farhop.data.tables.table import listed, natural_order, word
from farhop.data.workspace import Workspace

# Hops are dense, so beyond this many values `max_columns=auto` compresses the sparse columns.
COMPRESS_FROM_VALUES = 2**25
AUTO_COLUMNS = 256
ROWS_CHECKED_FOR_LEAKS = 5000
# More columns of few whole numbers are counts, ratings or pixels.
MOST_LIKELY_CODES = 16
LEFT_OUT: dict[Kind, str] = {"id": "looks like an id", "drawing": "says how to draw the graph"}


class Fitted(BaseModel):
    """How one node table's columns are encoded.

    Args:
        codes: For those of the `columns` whose numbers may be codes. The model gets both readings.
        file: The encoder of a dense feature file, or the width of a sparse one, which has `file_scales`.
    """

    columns: dict[str, Encoder]
    codes: dict[str, Codes] = {}
    file: Vectors | int | None = None
    file_scales: Scales | None = None


class Column(NamedTuple):
    """Of the node table, or of a table that was joined to it."""

    cells: Cells
    name: str

    @property
    def key(self) -> str:
        return self.cells.table.keys[self.name]


class Blocks(NamedTuple):
    """The dense blocks and the sparse ones joined, with a name for each of their columns, and for the sparse as one."""

    dense: list[np.ndarray]
    sparse: scipy.sparse.csr_array | None
    names: list[str]
    sparse_name: str

    def names_after(self, projection: np.ndarray | None) -> list[str]:
        if projection is None:
            return self.names
        return self.names[: -len(projection)] + [self.sparse_name] * projection.shape[1]


class Features:
    """Builds a table's features. `fitted` and `projection` are what a run stores. Without them, `fit` comes first."""

    def __init__(self, nodes: Nodes, settings: CellSettings, workspace: Workspace) -> None:
        self._table, self._nodes, self._settings, self._workspace = nodes.table, nodes.index, settings, workspace
        self._tables = [Cells(nodes.table, settings.decimal)]
        self._kinds: dict[Column, Kind] = {}
        self._coded: list[Column] = []
        self._path: Path | None = None
        self._file: Block | None = None
        if settings.features not in (None, STRUCTURAL):
            self._open(str(settings.features), nodes)

    def find(self, name: str) -> Column | None:
        return next((Column(cells, found) for cells in self._tables if (found := cells.table.find(name))), None)

    def fit(self, taken: Collection[str]) -> Fitted:
        """On every column that is not `taken` for another purpose, in an order that does not depend on the file's."""
        settings = self._settings
        named: dict[Column, Kind] = {
            found: kind
            for kind in ("numbers", "categories", "texts", "vectors")
            for name in getattr(settings, kind)
            if (found := self.find(name))
        }
        left_out = set(map(self.find, [*taken, *settings.ignore]))
        offered = {Column(cells, name) for cells in self._tables for name in cells.table.names} - left_out
        drawn = drawing_columns(self._table, {column.name for column in offered})
        by_kind: dict[str, list[str]] = defaultdict(list)
        for column in sorted(offered, key=lambda column: natural_order(column.key)):
            kind = named.get(column) or ("drawing" if column.name in drawn else feature_kind(*column))
            by_kind[kind].append(column.name)
            self._kinds |= {} if kind in (*LEFT_OUT, "empty") else {column: kind}
        for kind, cause in LEFT_OUT.items():
            if names := by_kind.pop(kind, None):
                say(
                    f"Warning: {listed(names)} in {self._table.path} {cause}, so it is no feature. "
                    "To use it, name it in dataset.numbers, dataset.categories or dataset.texts."
                )
        parts = [f"{kind}: {listed(names)}" for kind, names in by_kind.items()]
        if self._file is not None:
            parts.append(f"{self._file.shape[1]:,} columns of {self._path}")
        if parts:
            say(f"Features of {self._table.path.name}: {'; '.join(parts)}.")
        self._find_codes([each for each, kind in self._kinds.items() if kind == "numbers" and each not in named])
        return self.fit_again(slice(None))

    def _find_codes(self, columns: list[Column]) -> None:
        likeness = {column: found for column in columns if (found := code_likeness(*column))}
        are_few = list(likeness.values()).count("likely") <= MOST_LIKELY_CODES
        self._coded = [each for each, found in likeness.items() if found == "stated" or (found == "likely" and are_few)]
        if names := listed(column.name for column in self._coded):
            say(f"{names} may hold codes, so it is read as categories too. dataset.numbers reads it as numbers alone.")
        if names := listed(column.name for column in likeness if column not in self._coded):
            say(f"{names} is read as amounts. If it holds codes, name it in dataset.categories.")

    def fit_again(self, rows: Rows) -> Fitted:
        """The columns that `fit` took, on these rows alone."""
        fitted = Fitted(
            columns={column.key: self._encoder(column, kind, rows) for column, kind in self._kinds.items()},
            codes={column.key: Codes.fit(*column, rows) for column in self._coded},
        )
        if isinstance(file := self._file, np.ndarray):
            fitted.file = Vectors.fit(file[rows], self._settings.scale_features)
        elif file is not None:
            fitted.file = file.shape[1]
            fitted.file_scales = Scales.fit(file[rows]) if self._settings.scale_features else None
        return fitted

    def blocks(self, fitted: Fitted) -> Blocks:
        blocks, sources = [], []
        encoders: list[tuple[str, Encoder | Codes]] = [*fitted.columns.items(), *fitted.codes.items()]
        for key, encoder in encoders:
            if (column := self.find(key)) is None:
                path = self._tables[-1].table.path
                raise FarhopError(f"{path} has no column {key}, which the model was trained on. Add it.")
            blocks.append(encoder.apply(*column, self._workspace))
            sources.append(column.name)
        names = [[source] * block.shape[1] for source, block in zip(sources, blocks, strict=True)]
        if (fitted.file is None) != (self._file is None):
            had = "without a" if fitted.file is None else "with a"
            raise FarhopError(f"The model was trained {had} feature file. Set dataset.features to match.")
        if fitted.file is not None and self._path:
            block = self._file_block(fitted.file)
            blocks.append(fitted.file_scales.apply(block) if fitted.file_scales else block)
            sources.append(self._path.name)
            names.append([f"column {index} of {self._path.name}" for index in range(blocks[-1].shape[1])])
        dense = [index for index, block in enumerate(blocks) if isinstance(block, np.ndarray)]
        sparse = [index for index, block in enumerate(blocks) if not isinstance(block, np.ndarray) and block.shape[1]]
        stacked = scipy.sparse.hstack([blocks[i] for i in sparse], format="csr", dtype=np.float32) if sparse else None
        return Blocks(
            dense=[blocks[index] for index in dense],
            sparse=stacked,
            names=[name for index in dense + sparse for name in names[index]],
            sparse_name=" + ".join(sources[index] for index in sparse),
        )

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

    def refuse_giveaways(self, labels: np.ndarray) -> None:
        if labels.ndim > 1:
            return
        is_number, settings = labels.dtype.kind == "f", self._settings
        labels, is_alone = _quarters(labels) if is_number else labels, len(self._kinds) == 1 and self._file is None
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:ROWS_CHECKED_FOR_LEAKS]
        kept, found = set(map(self.find, settings.keep)), []
        for (cells, name), kind in self._kinds.items():
            if kind == "vectors" or (cells, name) in kept:
                continue
            read = {"numbers": cells.numbers, "dates": cells.moments}.get(kind)
            values = pl.Series(read(name)[rows]) if read else categories_of(cells, name)[rows]
            if not gives_away(values.rank("dense").fill_null(0).to_numpy(), labels[rows]):
                continue
            # A table's only feature is there to be learnt from, unless it is the label under other names.
            if is_alone and not is_number and values.n_unique() > 2 * (labels.max() + 1):
                say(f"{name}, the only feature, decides the class. It must be known before the class is.")
            else:
                found.append(name)
        if found:
            listing = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
            drop, keep = (word(f"dataset.{key}", listing(getattr(settings, key) + found)) for key in ("ignore", "keep"))
            raise FarhopError(
                f"The column {listed(found)} of {self._table.path} gives the label away. If it is not known before "
                f"the label is, set {drop}. If it is, set {keep}."
            )

    def _encoder(self, column: Column, kind: Kind, rows: Rows) -> Encoder:
        cells, name = column
        if kind in ("numbers", "dates"):
            return Numbers.fit(cells, name, "numbers" if kind == "numbers" else "moments", rows)
        if kind == "vectors":
            return Vectors.fit(cells.vectors(name)[rows], self._settings.scale_features)
        if kind == "categories":
            return Categories.fit(cells, name, rows)
        model = self._settings.text_model
        return Sentences.fit(model, self._workspace) if model else Words.fit(cells, name, rows)

    def _open(self, name: str, nodes: Nodes) -> None:
        """A further table, or a matrix."""
        settings, count = self._settings, len(self._nodes.ids)
        if name == HELD and not is_frame(matrix := held_as("features")):
            self._path = Path("the features given")
            self._file = self._in_order(checked_matrix(matrix, self._path, count))
        elif name != HELD and Path(name).suffix.lower() in SUFFIXES:
            self._path = feature_file(name)
            if self._path.suffix.lower() == ".json":
                self._file = read_indices(self._path, count, lambda keys: self._nodes.numbers(pl.Series(keys)))
            else:
                self._file = self._in_order(read_matrix(self._path, count))
        else:
            path = None if name == HELD else existing_file(name, "dataset.features, which takes `structural` too")
            file = open_rows(path, "feature", settings, None, self._workspace) if path else held_frame("features")
            self._tables.append(Cells(joined_table(file, nodes, settings.feature_id), settings.decimal))

    def _in_order(self, matrix: Block) -> Block:
        ids, order, path = self._nodes.ids, self._settings.feature_rows, self._path
        numbers = ids.cast(pl.Int64, strict=False)
        are_rows = not numbers.has_nulls() and (numbers.sort() == pl.int_range(len(ids), eager=True)).all()
        if order == "id" and not are_rows:
            raise FarhopError(
                f"dataset.feature_rows=id needs the ids 0 to {len(ids) - 1}, and column {ids.name} has others."
            )
        if order == "auto" and are_rows and not numbers.is_sorted():
            raise FarhopError(
                f"The ids in column {ids.name} of {self._table.path} are out of order, so row i of {path} may belong "
                "to the node with id i or to the table's row i. Set dataset.feature_rows=id or table."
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
    is_kept = projection is None and not any(map(is_computed, dense))
    if (
        sparse is not None
        and is_kept
        and sum(block.shape[1] for block in dense) < SPARSE_BELOW_DENSITY * sparse.shape[1]
    ):
        return as_features(scipy.sparse.hstack([*map(scipy.sparse.csr_array, dense), sparse]))
    if sparse is not None:
        width = (sparse if projection is None else projection).shape[1] + sum(block.shape[1] for block in dense)
        workspace.require_memory(8 * sparse.shape[0] * width, "The feature matrix", "lower dataset.max_columns")
        if projection is None:
            blocks = [*dense, sparse.toarray()]
        else:
            used = np.flatnonzero(np.bincount(sparse.indices, minlength=len(projection)))  # Few rows use few.
            rows = sparse[:, used] @ projection[used].astype(np.float32)
            blocks = [*dense, computed(rows, _svd_key(sparse, projection.shape[1]))]
    return side_by_side(blocks) if sum(block.shape[1] for block in blocks) else None


def side_by_side(blocks: list[np.ndarray]) -> np.ndarray:
    matrix = np.concatenate([np.asarray(block) for block in blocks], axis=1)
    return computed(matrix, *map(portable_name, blocks)) if any(map(is_computed, blocks)) else matrix


def _quarters(numbers: np.ndarray) -> np.ndarray:
    """A numeric target as four classes, which a column that gives it away tells apart."""
    values = np.unique(numbers[~np.isnan(numbers)])
    return np.where(np.isnan(numbers), -1, np.quantile(values, [0.25, 0.5, 0.75]).searchsorted(numbers))


def _svd_key(sparse: scipy.sparse.csr_array, width: int) -> str:
    return key_of(sparse.shape, width, *map(fingerprint, (sparse.data, sparse.indices, sparse.indptr)))
