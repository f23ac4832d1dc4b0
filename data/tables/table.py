"""Cells under column names, and the way back from a row to its line in the file."""

import copy
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError, suggest
from farhop.data.formats.notation import duration_texts

LISTED = 6
# In a smaller table, too much happens by chance to guess at a mistake.
FEWEST_ROWS_TO_JUDGE = 20

Mask = pl.Series | np.ndarray


def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).lstrip("# ").strip()).casefold()


def natural_order(text: str) -> list[str | int]:
    """Sorts w2 before w10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", text))]


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if names[LISTED:] else "")


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around texts, and with null for an empty cell."""
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars()
    return frame.with_columns(pl.when(texts != "").then(texts), pl.selectors.float().fill_nan(None))


class Table:
    """A file's cells under their column names. From a `stripped` frame. Its empty rows are left out.

    Args:
        names: The header. Without one, the columns are called 1, 2 and so on.
        first_line: The number of the first row's line, in a text file or a sheet.

    Attributes:
        categories: Columns that the user's frame declares to be categories.
    """

    def __init__(
        self, path: Path, frame: pl.DataFrame, names: Sequence[str] | None, first_line: int = 0, separator: str = ""
    ) -> None:
        self.path, self.has_header, self.separator, self._first_line = path, names is not None, separator, first_line
        self._kept, self.categories = None, set[str]()
        # Of a table that was picked from another: that one, and the row that each of these was.
        self._origin: tuple[Table, pl.Series] | None = None
        if frame.width and all(column.has_nulls() for column in frame):
            filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            frame, self._kept = frame.filter(filled), filled.arg_true()
        if frame.is_empty():
            rows = "rows below its header" if self.has_header else "rows"
            raise FarhopError(f"{path} has no {rows}. Export it again.")

        written = [name.strip() for name in names or map(str, range(1, frame.width + 1))]
        named = [
            (name or f"Unnamed: {index}", column)
            for index, (name, column) in enumerate(zip(written, frame, strict=True))
            if name or column.count()
        ]
        self._columns = {name: column.alias(name) for name, column in named}
        if len(self._columns) < len(named):
            repeated = Counter(name for name, _ in named).most_common(1)[0][0]
            raise FarhopError(f"{path} has two columns named {repeated}. Rename one.")
        self.height = frame.height
        self._index_names()

    def _index_names(self) -> None:
        spellings = Counter(map(folded, self._columns))
        self.keys = {name: folded(name) if spellings[folded(name)] == 1 else name for name in self._columns}
        self._by_key = {key: name for name, key in self.keys.items()}

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def __getitem__(self, name: str) -> pl.Series:
        return self._columns[name]

    def text(self, name: str) -> pl.Series:
        """A Parquet column as it would have been typed."""
        column = self[name]
        if column.dtype == pl.Duration:
            return duration_texts(column)
        if column.dtype.is_float() and (column == column.round()).all() and not (column.abs() > 2**53).any():
            column = column.cast(pl.Int64)
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError as error:
            raise FarhopError(
                f"The column {name} of {self.path} holds {column.dtype}, where single values are needed. "
                f"Convert it, or leave it out with dataset.ignore={name}."
            ) from error

    def find(self, name: str) -> str | None:
        return name if name in self._columns else self._by_key.get(folded(name))

    def require(self, name: str, setting: str) -> str:
        if (found := self.find(name)) is None:
            choices = suggest(name, self.names[:1000])[:300]
            raise FarhopError(f"{self.path} has no column {name}, which {setting} names. {choices}")
        return found

    def among(self, usual: Iterable[str]) -> list[str]:
        """The columns that have one of the usual names."""
        return [found for name in usual if (found := self.find(name))]

    def with_column(self, column: pl.Series) -> "Table":
        return self.with_columns(self._columns | {column.name: column})

    def with_columns(self, columns: Mapping[str, pl.Series]) -> "Table":
        """These in place of its own."""
        other = copy.copy(self)
        other._columns = {name: column.alias(name) for name, column in columns.items()}
        other._index_names()
        return other

    def picked(self, rows: pl.Series) -> "Table":
        """These rows, where null gives an empty one. Columns that they all leave empty are dropped."""
        columns = {name: column.gather(rows) for name, column in self._columns.items()}
        other = self.with_columns({name: column for name, column in columns.items() if column.count()})
        other._origin, other.height = (self, rows), len(rows)
        return other

    def add_empty_rows(self, count: int) -> None:
        self._columns = {name: column.extend_constant(None, count) for name, column in self._columns.items()}
        self.height += count

    def place(self, row: int) -> str:
        if self._origin:
            return self._origin[0].place(self._origin[1][row])
        index = row if self._kept is None else self._kept[row]
        if not self.separator:
            return f"row {(self._first_line or 1) + index}"
        texts = (column for column in self._columns.values() if column.dtype == pl.String)
        breaks = sum(int(column[:row].str.count_matches("\n").sum()) for column in texts)
        return f"line {self._first_line + index + breaks}"

    def mistake(self, row: int, text: str) -> FarhopError:
        return FarhopError(f"{self.path}, {self.place(row)}: {text}")

    def cell_mistake(self, name: str, row: int, text: str) -> FarhopError:
        value = self[name][row]
        value = value.to_list() if isinstance(value, pl.Series) else value
        return self.mistake(row, f"{shown(value)} in column {name} {text}")

    def refuse(self, wrong: Mask, text: str) -> None:
        """Names the first row that is `wrong`, if there is one."""
        if (row := first_true(wrong)) is not None:
            raise self.mistake(row, text)

    def refuse_cells(self, name: str, wrong: Mask, text: str) -> None:
        """As `refuse`, and quotes that row's cell."""
        if (row := first_true(wrong)) is not None:
            raise self.cell_mistake(name, row, text)


def is_unnamed(name: str) -> bool:
    """As the row numbers are that pandas writes."""
    return name.startswith("Unnamed: ")


def first_true(mask: Mask) -> int | None:
    mask = mask.fill_null(False).to_numpy() if isinstance(mask, pl.Series) else mask
    return int(mask.argmax()) if mask.any() else None


def codes_of(texts: pl.Series, known: Sequence[str]) -> np.ndarray:
    """Each text's place among the `known`, or -1."""
    return texts.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def word(setting: str, value: str) -> str:
    """A setting as it has to be typed in a shell."""
    return shlex.quote(f"{setting}={value}")


def shown(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
