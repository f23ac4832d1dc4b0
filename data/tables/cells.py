"""Reading a column's cells as numbers, dates or vectors, as people and spreadsheets write them."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats import notation
from farhop.data.formats.notation import GROUPED, TRUTH, amounts, fitting_marks, tidy, with_mark
from farhop.data.progress import say
from farhop.data.tables.settings import Decimal
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE, Mask, Table, first_true, shown

LARGEST = float(np.finfo(np.float32).max)
DATE = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d? [a-z]{3} \d{4})(?:[t ]\d\d?:.*)?$"
DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")


class Quantity(NamedTuple):
    """A column's numbers, and the unit that its cells state, if any. Durations and times of day are in `s`."""

    values: np.ndarray
    unit: str = ""


class Cells:
    """Parses one column. Gaps are NaN. A cell that does not fit raises an error that names its row.

    Args:
        are_features: The errors then name the settings that read a feature in another way.
    """

    def __init__(self, table: Table, decimal: Decimal, are_features: bool = True) -> None:
        self.table, self.decimal, self._are_features = table, decimal, are_features
        self._plain: dict[str, pl.Series | None] = {}
        self._written: dict[str, Quantity] = {}

    def plain_numbers(self, name: str) -> pl.Series | None:
        """The quick and usual case, in which nothing is in doubt."""
        if name not in self._plain:
            column = self.table[name]
            is_text = column.dtype == pl.String
            if not is_text and not column.dtype.is_numeric() and column.dtype != pl.Boolean:
                return None
            numbers = column.cast(pl.Float64, strict=False)
            in_doubt = is_text and (numbers.count() < column.count() or self._may_group_by_points(column, numbers))
            self._plain[name] = None if in_doubt else numbers
        return self._plain[name]

    def numbers(self, name: str) -> np.ndarray:
        return self.quantity(name).values

    def quantity(self, name: str) -> Quantity:
        if (numbers := self.plain_numbers(name)) is not None:
            return Quantity(self._finite(name, numbers.to_numpy()))
        if (column := self.table[name]).dtype == pl.Duration:
            return Quantity(column.dt.total_microseconds().to_numpy() / 1e6, "s")
        if name not in self._written:
            numbers, unit = self._parsed(name, tidy(self.table.text(name)))
            self._written[name] = Quantity(self._finite(name, numbers.to_numpy()), unit)
        return self._written[name]

    def days(self, name: str) -> np.ndarray:
        """Since 1970. A time of day is left out."""
        if (column := self.table[name]).dtype in (pl.Date, pl.Datetime):
            return column.cast(pl.Date).cast(pl.Float64).to_numpy()
        cells = tidy(self.table.text(name))
        readings = map(partial(cells.str.extract(DATE).str.to_date, strict=False), DATE_FORMATS)
        best, *others = sorted(readings, key=pl.Series.null_count)
        self._refuse_unfit(name, best.is_null() & cells.is_not_null(), "is not a date like the others")
        for other in others:
            if other.count() == best.count():
                self._refuse(name, other != best, "may have the day or the month first. Write dates as 2024-01-31")
        return best.cast(pl.Float64).to_numpy()

    def moments(self, name: str) -> np.ndarray:
        """As `days`, with the time of day. Where a cell states its zone, in UTC."""
        if (column := self.table[name]).dtype in (pl.Date, pl.Datetime):
            moments = column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
            return moments.dt.epoch("us").to_numpy() / 1e6 / 86400
        clocks = tidy(self.table.text(name)).str.extract(r"[t ](\d\d?:.*)$")
        # A zone's name is ambiguous. That matters to a split by time, and hardly to a feature.
        seconds = notation.clock_seconds(clocks.str.replace(" [a-z]{3,5}$", "") if self._are_features else clocks)
        self._refuse_unfit(name, clocks.is_not_null() & seconds.is_null(), "is no time of day")
        return (86400 * self.days(name) + seconds.fill_null(0).to_numpy()) / 86400

    def vectors(self, name: str, width: int | None = None) -> np.ndarray:
        lists = self.table[name]
        if lists.dtype == pl.Array:
            lists = lists.arr.to_list()
        elif lists.dtype != pl.List:
            text = notation.unwrapped(self.table.text(name).str.to_lowercase())
            cause = "is an array that was cut short when it was printed. Write it again with .tolist()"
            self._refuse(name, text.str.contains("...", literal=True), cause)
            lists = text.str.extract_all(r"[^\s,;|\[\](){}]+")
        lengths = lists.list.len().replace(0, None)
        if width is None:
            width = int(lengths.drop_nulls().mode().min() or 0)  # type: ignore[arg-type]
        if (row := first_true(lengths != width)) is not None:
            remedy = f"To take the values as a bag of words, set dataset.texts={name}"
            raise self._mistake(name, row, f"has {lengths[row]} values, and the others have {width}. {remedy}")
        rows = lengths.is_not_null().arg_true()
        written = lists[rows].explode()
        values = written.cast(pl.Float64, strict=False)
        if (stray := first_true(values.is_null() & written.is_not_null())) is not None:
            raise self._mistake(name, rows[stray // width], f"is no list of numbers. Or set dataset.texts={name}")
        matrix = np.full((self.table.height, width), np.nan)
        matrix[rows.to_numpy()] = values.to_numpy().reshape(len(rows), width)
        return self._finite(name, matrix)

    @cached_property
    def settled_marks(self) -> set[str]:
        """The decimal marks of the columns that can be read in only one way."""
        texts = (self.table[name] for name in self.table.names if self.table[name].dtype == pl.String)
        samples = (tidy(column.drop_nulls().head(1000)) for column in texts)
        fitting = (fitting_marks(cells) for cells in samples if not self.may_be_pairs(cells))
        return {marks[0] for marks in fitting if len(marks) == 1}

    def may_be_pairs(self, cells: pl.Series) -> bool:
        """In a file with commas between its cells, "1,2" is as likely a vector as a number."""
        return self.table.separator != ";" and cells.str.contains(r"^-?\d+,(0|[1-9]\d*)$").all()

    def _may_group_by_points(self, column: pl.Series, numbers: pl.Series) -> bool:
        # Flags and shares, of which a table may have thousands.
        is_small = self.decimal == "auto" and not (np.abs(numbers.to_numpy()) > 1).any()
        if self.decimal in ("point", "plain") or is_small:
            return False
        points = column[column.str.contains(".", literal=True).arg_true().head(1000)]
        return len(points) > 0 and (self.decimal == "comma" or points.str.contains(GROUPED.format(".", ",")).all())

    def _parsed(self, name: str, cells: pl.Series) -> tuple[pl.Series, str]:
        if cells.is_in(list(TRUTH)).all():
            return cells.replace_strict(TRUTH, default=None, return_dtype=pl.Float64), ""
        words = cells.filter(~cells.str.contains(r"\d|inf"))
        if self._are_features and 1 < len(words) < cells.count() and words.n_unique() == 1:
            say(f"{shown(words[0])} in column {name} of {self.table.path} counts as a gap.")
            cells = cells.replace(words[0], None)
        figures, units = amounts(cells)
        stated = units.filter(units != "")
        unit = str(stated.mode().min() or "")
        if stated.n_unique() > 1 or figures.count() < cells.count():
            seconds = notation.seconds(cells).fill_null(cells.replace_strict({"0": 0.0}, default=None))
            if 2 * seconds.count() > cells.count() and seconds.count() > (units == unit).sum():
                self._refuse_unfit(name, seconds.is_null() & cells.is_not_null(), "is no duration or time of day")
                if cells.str.contains(r"^\d+:\d\d:\d\d$").any():
                    self._refuse_unfit(name, cells.str.contains(r"^\d+:\d\d$"), "may lack its hours or its seconds")
                return seconds, "s"
        figures = figures.fill_null(cells)
        mark = self._mark(name, figures, unit)
        numbers = with_mark(figures + "%" * (unit == "%"), mark) if mark else cells.cast(pl.Float64, strict=False)
        self._refuse_unfit(name, numbers.is_null() & cells.is_not_null(), "is no number")
        # Ledgers put the currency's sign on some lines only.
        may_be_bare = (numbers == 0) | pl.Series([unit]).str.contains(f"^(?:{notation.CURRENCY})$")[0]
        is_other = (units != unit) & ~((units == "") & may_be_bare)
        self._refuse_unfit(name, is_other, f"lacks the {unit} that others have")
        return numbers, unit.strip("%")

    def _mark(self, name: str, cells: pl.Series, unit: str) -> str:
        if self.decimal != "auto":
            return {"point": ".", "comma": ",", "plain": ""}[self.decimal]
        point, comma = with_mark(cells, "."), with_mark(cells, ",")
        if point.count() != comma.count():
            if comma.count() > point.count() and not unit and self.may_be_pairs(cells) and self.settled_marks != {","}:
                vectors = f" or dataset.vectors={name}" if self._are_features else ""
                self._refuse(name, cells.is_not_null(), f"may be one number or two. Set dataset.decimal=comma{vectors}")
            return "." if point.count() > comma.count() else ","
        if (row := first_true(point != comma)) is None:
            return "."
        if len(self.settled_marks) == 1:
            return min(self.settled_marks)
        hints_at_comma = self.settled_marks or self.table.separator == ";" or unit in ("€", "eur", "r$", "kr", "rp")
        if not hints_at_comma and (unit in ("$", "£", "¥", "₹", "usd", "gbp") or not cells.str.contains(",").any()):
            return "."
        raise self._mistake(name, row, "may have a decimal mark or thousands. Set dataset.decimal=point or comma")

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        too_large = (np.abs(values) > LARGEST).reshape(len(values), -1).any(axis=1)
        self._refuse(name, too_large, "is infinite, or beyond 3e38. Empty the cell to have the gap filled")
        return values

    def _refuse_unfit(self, name: str, wrong: pl.Series, cause: str) -> None:
        if wrong.any():
            # As categories, values that seldom recur would tell a model nothing.
            do_recur = self.table[name].n_unique() <= max(FEWEST_ROWS_TO_JUDGE, self.table.height / 3)
            other_way = f", or set dataset.categories={name}" if self._are_features and do_recur else ""
            self._refuse(name, wrong, f"{cause}. Correct the cell{other_way}")

    def _refuse(self, name: str, wrong: Mask, text: str) -> None:
        if (row := first_true(wrong)) is not None:
            raise self._mistake(name, row, text)

    def _mistake(self, name: str, row: int, text: str) -> FarhopError:
        leaving_out = f"; dataset.ignore={name} leaves it out" if self._are_features else ""
        return self.table.cell_mistake(name, row, f"{text}{leaving_out}.")
