"""One column as features. Each encoder is fitted without any label, and is plain data that a run can store."""

import math
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
import polars as pl
import scipy.sparse
from pydantic import BaseModel, Field

from farhop.data.arrays import computed, fingerprint, key_of
from farhop.data.cache import EntryWriter
from farhop.data.errors import FarhopError, missing_extra
from farhop.data.features.files import Block
from farhop.data.features.scales import Scale, Scales
from farhop.data.formats.notation import NULLS
from farhop.data.tables.cells import Cells
from farhop.data.tables.table import codes_of
from farhop.data.workspace import Workspace

MOST_WORDS = 50_000
# Weaker than the number beside them, so that a model overfits less where that is an amount after all.
CODE_WEIGHT = 0.5
WORD = r"(?u)\b\w+\b"

# Those that an encoder is fitted on.
Rows: TypeAlias = np.ndarray | slice


class Numbers(BaseModel):
    """Encodes numbers. A gap or a sentinel becomes the usual value, and sets a column of its own.

    Runs that were stored without a `scale` have a `mean`, and a `deviation` unless the column stayed as it was.

    Args:
        kind: `dates` leave the time of day out, and `moments` do not.
        has_clock: The time of day is also a point on a circle, since the scale of many days would hide it.
    """

    kind: Literal["numbers", "dates", "moments"]
    has_gaps: bool
    scale: Scale | None = None
    unit: str = ""
    has_clock: bool = False
    mean: float = 0
    deviation: float | None = None

    @staticmethod
    def fit(cells: Cells, name: str, kind: Literal["numbers", "moments"], rows: Rows) -> "Numbers":
        values, unit = cells.quantity(name) if kind == "numbers" else (cells.moments(name), "")
        known = (values := values[rows])[~np.isnan(values)]
        has_clock = kind == "moments" and len(known) > 0 and bool(np.ptp(known) > 1 and np.ptp(known % 1) > 1 / 24)
        scale = Scale.fit(values)
        has_gaps = bool(scale.sentinels) or len(known) < len(values)
        return Numbers(kind=kind, scale=scale, has_gaps=has_gaps, unit=unit, has_clock=has_clock)

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        values = {"numbers": cells.numbers, "dates": cells.days, "moments": cells.moments}[self.kind](name)
        if self.unit and (unit := cells.quantity(name).unit) not in ("", self.unit):
            raise FarhopError(
                f"The column {name} of {cells.table.path} is in {unit}, and the model learnt {self.unit}. Convert it."
            )
        gaps = np.isnan(values) | np.isin(values, self.scale.sentinels if self.scale else [])
        clock = [np.nan_to_num(wave(2 * np.pi * (values % 1))).round(4) for wave in (np.sin, np.cos) * self.has_clock]
        values = self.scale.apply(values) if self.scale else np.where(gaps, self.mean, values)
        values = values if self.deviation is None else (values - self.mean) / self.deviation
        return np.stack([values, *clock, *[gaps] * self.has_gaps], axis=1, dtype=np.float32)


class Codes(BaseModel):
    """Encodes whole numbers as `Categories` does texts."""

    values: list[float]

    @staticmethod
    def fit(cells: Cells, name: str, rows: Rows) -> "Codes":
        values = np.unique(cells.numbers(name)[rows])
        return Codes(values=values[~np.isnan(values)].tolist())

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        numbers = cells.numbers(name)
        codes = np.where(np.isin(numbers, self.values), np.searchsorted(self.values, numbers), -1)
        return CODE_WEIGHT * _one_hot(codes, len(self.values))


class Vectors(BaseModel):
    """Encodes vectors. A gap becomes its position's usual value."""

    kind: Literal["vectors"] = "vectors"
    means: list[float]
    scales: Scales | None = None

    @staticmethod
    def fit(matrix: np.ndarray, is_scaled: bool) -> "Vectors":
        known = np.maximum(np.count_nonzero(~np.isnan(matrix), axis=0), 1)
        # The order of the rows moves the last digits of a float64 sum.
        means = (np.nansum(matrix, axis=0, dtype=np.float64) / known).astype(np.float32)
        scales = Scales.fit(matrix.astype(np.float32, copy=False)) if is_scaled else None
        for index, scale in scales.columns.items() if scales else ():
            means[index] = scale.usual
        return Vectors(means=means.tolist(), scales=scales)

    def filled(self, matrix: np.ndarray) -> np.ndarray:
        matrix = np.where(np.isnan(matrix), np.array(self.means, np.float32), matrix.astype(np.float32, copy=False))
        return self.scales.apply(matrix) if self.scales else matrix

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        return self.filled(cells.vectors(name, len(self.means)))


class Categories(BaseModel):
    """Encodes categories. One-hot, whatever the letter case. A gap or a new value is all zeros."""

    kind: Literal["categories"] = "categories"
    values: list[str]

    @staticmethod
    def fit(cells: Cells, name: str, rows: Rows) -> "Categories":
        return Categories(values=sorted(set(categories_of(cells, name)[rows].drop_nulls().unique()) - set(NULLS)))

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        return _one_hot(codes_of(categories_of(cells, name), self.values), len(self.values))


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

    @cached_property
    def _lookup(self) -> tuple[pl.Enum, np.ndarray]:
        return pl.Enum(list(self.weights)), np.array(list(self.weights.values()), np.float32)

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        words = _words(cells, name).to_frame("word").with_row_index("row").explode("word")
        codes = pl.col("word").cast(self._lookup[0], strict=False).to_physical().cast(pl.Int32)
        rows, columns = (each.to_numpy() for each in words.with_columns(codes).drop_nulls())
        weights = self._lookup[1]
        matrix = scipy.sparse.csr_array((weights[columns], (rows, columns)), shape=(cells.table.height, len(weights)))
        lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix


class Sentences(BaseModel):
    """Embeddings by a sentence-transformers model, which are kept in the cache. `files` names a local model's."""

    kind: Literal["sentences"] = "sentences"
    model: str
    files: str | None = None

    @staticmethod
    def fit(model: str, workspace: Workspace) -> "Sentences":
        paths = {path.relative_to(model).as_posix(): path for path in Path(model).rglob("*") if path.is_file()}
        hashes = {name: workspace.cache.file_hash(path) for name, path in paths.items() if not name.startswith(".")}
        return Sentences(model=model, files=key_of(hashes) if hashes else None)

    def apply(self, cells: Cells, name: str, workspace: Workspace) -> Block:
        texts = _texts(cells, name).fill_null("").to_list()
        content = fingerprint(np.frombuffer("\0".join(texts).encode(), np.uint8))
        if self.files not in (None, files := Sentences.fit(self.model, workspace).files):
            raise FarhopError(f"The files in {self.model} have changed since the run. Restore them, or train again.")
        entry, source = (f"sentences-{key_of(each or self.model, content)}" for each in (files, self.files))
        embed = partial(self._embed, texts, None if workspace.text_device == "auto" else workspace.text_device)
        return computed(workspace.cache.fetch(entry, f"{self.model} on the column {name}", embed)["rows"], source)

    def _embed(self, texts: list[str], device: str | None, entry: EntryWriter) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise FarhopError(missing_extra("dataset.text_model", "text")) from error
        try:
            model = SentenceTransformer(self.model, device=device, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise FarhopError(f"Cannot load dataset.text_model={self.model} ({cause}).") from error
        entry.save("rows", model.encode(texts, normalize_embeddings=True, convert_to_numpy=True).astype(np.float32))


Encoder = Annotated[Numbers | Vectors | Categories | Words | Sentences, Field(discriminator="kind")]


def _one_hot(codes: np.ndarray, width: int) -> Block:
    rows = np.flatnonzero(codes >= 0)
    return scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=(len(codes), width))


def _texts(cells: Cells, name: str) -> pl.Series:
    column = cells.table[name]
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(" ")
    return cells.table.text(name).str.normalize("NFKC")


def categories_of(cells: Cells, name: str) -> pl.Series:
    return _texts(cells, name).str.to_lowercase().str.replace(r"\.0*$", "")


def _words(cells: Cells, name: str) -> pl.Series:
    return _texts(cells, name).str.to_lowercase().str.extract_all(WORD)
