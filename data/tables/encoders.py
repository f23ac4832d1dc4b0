"""One column as features. Each encoder is fitted without any label, and is plain data that a run can store."""

import math
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np
import polars as pl
import scipy.sparse
from pydantic import BaseModel, Field

from farhop.data.arrays import computed, fingerprint, key_of
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError, missing_extra
from farhop.data.features.files import Block
from farhop.data.tables.cells import Cells
from farhop.data.tables.table import codes_of
from farhop.data.workspace import Workspace

MOST_WORDS = 50_000
WORD = r"(?u)\b\w+\b"

# Those that an encoder is fitted on.
Rows: TypeAlias = np.ndarray | slice


class Numbers(BaseModel):
    """Encodes numbers.

    Standardised, apart from flags and sparse shares. A gap becomes the mean, and sets a column of its own.
    """

    kind: Literal["numbers", "dates"]
    mean: float
    deviation: float | None
    has_gaps: bool

    @staticmethod
    def fit(cells: Cells, name: str, kind: Literal["numbers", "dates"], rows: Rows) -> "Numbers":
        values = (cells.numbers(name) if kind == "numbers" else cells.days(name))[rows]
        known = values[~np.isnan(values)]
        are_shares = ((known >= 0) & (known <= 1)).all()
        is_kept = are_shares and (((known == 0) | (known == 1)).all() or 2 * np.count_nonzero(known) < len(known))
        return Numbers(
            kind=kind,
            mean=known.mean() if len(known) else 0,
            deviation=None if is_kept else known.std() or 1,
            has_gaps=len(known) < len(values),
        )

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        values = cells.numbers(name) if self.kind == "numbers" else cells.days(name)
        gaps = np.isnan(values)
        values = np.where(gaps, self.mean, values)
        values = values if self.deviation is None else (values - self.mean) / self.deviation
        return np.stack([values, gaps] if self.has_gaps else [values], axis=1, dtype=np.float32)


class Vectors(BaseModel):
    """Encodes vectors. As they are. A gap becomes its position's mean."""

    kind: Literal["vectors"] = "vectors"
    means: list[float]

    @staticmethod
    def fit(matrix: np.ndarray) -> "Vectors":
        known = np.maximum(np.count_nonzero(~np.isnan(matrix), axis=0), 1)
        return Vectors(means=(np.nansum(matrix, axis=0, dtype=np.float64) / known).tolist())

    def filled(self, matrix: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(matrix), np.array(self.means, np.float32), matrix.astype(np.float32, copy=False))

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        return self.filled(cells.vectors(name, len(self.means)))


class Categories(BaseModel):
    """Encodes categories. One-hot, whatever the letter case. A gap or a new value is all zeros."""

    kind: Literal["categories"] = "categories"
    values: list[str]

    @staticmethod
    def fit(cells: Cells, name: str, rows: Rows) -> "Categories":
        return Categories(values=categories_of(cells, name)[rows].drop_nulls().unique().sort().to_list())

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        codes = codes_of(categories_of(cells, name), self.values)
        rows = np.flatnonzero(codes >= 0)
        entries = np.ones(len(rows), np.float32), (rows, codes[rows])
        return scipy.sparse.csr_array(entries, shape=(len(codes), len(self.values)))


class Words(BaseModel):
    """TF-IDF of the commonest words that at least two nodes have, with rows of length 1."""

    kind: Literal["words"] = "words"
    weights: dict[str, float]

    @staticmethod
    def fit(cells: Cells, name: str, rows: Rows) -> "Words":
        texts = _words(cells, name)[rows]
        words = texts.list.unique().explode().drop_nulls().alias("word").value_counts()
        words = words.filter(pl.col("count") > 1).sort(["count", "word"], descending=[True, False]).head(MOST_WORDS)
        # The last digit of NumPy's logarithm depends on the processor, and would rename the runs.
        return Words(weights={word: 1 + math.log((1 + len(texts)) / (1 + count)) for word, count in words.rows()})

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        words = _words(cells, name).to_frame("word").with_row_index("row").explode("word")
        codes = pl.col("word").cast(pl.Enum(list(self.weights)), strict=False).to_physical().cast(pl.Int32)
        rows, columns = (each.to_numpy() for each in words.with_columns(codes).drop_nulls())
        weights = np.array(list(self.weights.values()), np.float32)
        matrix = scipy.sparse.csr_array((weights[columns], (rows, columns)), shape=(cells.table.height, len(weights)))
        lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix


class Sentences(BaseModel):
    """Embeddings by a sentence-transformers model, which are kept in the cache."""

    kind: Literal["sentences"] = "sentences"
    model: str

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        texts = _texts(cells, name).fill_null("").to_list()
        content = fingerprint(np.frombuffer("\0".join(texts).encode(), np.uint8))
        entry, description = f"sentences-{key_of(self.model, content)}", f"{self.model} on the column {name}"
        return computed(workspace.cache.fetch(entry, description, partial(self._embed, texts))["rows"], entry)

    def _embed(self, texts: list[str], entry: EntryWriter) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise FarhopError(missing_extra("dataset.text_model", "text")) from error
        try:
            model = SentenceTransformer(self.model, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise FarhopError(f"Cannot load dataset.text_model={self.model} ({cause}).") from error
        entry.save("rows", model.encode(texts, normalize_embeddings=True, convert_to_numpy=True).astype(np.float32))


Encoder = Annotated[Numbers | Vectors | Categories | Words | Sentences, Field(discriminator="kind")]


def _texts(cells: Cells, name: str) -> pl.Series:
    column = cells.table[name]
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(" ")
    return cells.table.text(name).str.normalize("NFKC")


def categories_of(cells: Cells, name: str) -> pl.Series:
    return _texts(cells, name).str.to_lowercase().str.replace(r"\.0*$", "")


def _words(cells: Cells, name: str) -> pl.Series:
    return _texts(cells, name).str.to_lowercase().str.extract_all(WORD)
