"""Reading a column's cells as numbers, dates or vectors, as people and spreadsheets write them."""

from functools import cached_property

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.tables.settings import Decimal
from farhop.data.tables.table import Mask, Table, first_true

# Only among numbers. As an id, a class or a category, each is a name like any other.
GAPS = ["na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
LARGEST = float(np.finfo(np.float32).max)
GROUPED = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
DATE = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d? [a-z]{3} \d{4})(?:[t ]\d\d?:.*)?$"
TIME_OF_DAY = (
    r"[t ](?<hours>\d\d?):(?<minutes>\d\d)(?::(?<seconds>\d\d(?:\.\d+)?))? ?(?<half>am|pm)? ?(?:z|utc|gmt)?"
    r"(?:(?<zone_hours>[+-]\d\d):?(?<zone_minutes>\d\d)?)?$"
)
DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")


def tidy(cells: pl.Series) -> pl.Series:
    """Lower case and plain digits, with null for a gap."""
    cells = cells.str.replace_all("[\u00a0\u202f]", "").str.normalize("NFKC").str.replace_all("\u2212", "-")
    return _unwrapped(cells.str.to_lowercase())


def _unwrapped(cells: pl.Series) -> pl.Series:
    """Without what NumPy and torch print around their values, and with null for a gap. From lower case."""
    cells = cells.str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
    cells = cells.str.replace(r"(?s)^(?:array|tensor)\((\[.*\]|[^,]*)(?:,[^\[\]]*)?\)$", "${1}")
    return cells.set(cells.is_in(GAPS).fill_null(False), None)


def with_mark(cells: pl.Series, mark: str) -> pl.Series:
    """Null for a cell that is no number with that decimal mark."""
    thousands, cell = "," if mark == "." else ".", pl.first().str.strip_suffix("%").str.strip_chars_end()
    plain = (
        pl.when(cell.str.contains(GROUPED.format(thousands, mark)))
        .then(cell.str.replace_all(thousands, "", literal=True))
        .when(~cell.str.contains(thousands, literal=True))
        .then(cell)
    ).str.replace(",", ".")
    # As an exponent, so that 57% is exactly the number that 0.57 is.
    number = pl.when(pl.first().str.ends_with("%")).then(plain + "e-2").otherwise(plain)
    return cells.to_frame().select(number.cast(pl.Float64, strict=False)).to_series()


def fitting_marks(cells: pl.Series) -> list[str]:
    return [mark for mark in ".," if with_mark(cells, mark).count() == cells.count()]


class Cells:
    """Parses one column. Gaps are NaN. A cell that does not fit raises an error that names its row.

    Args:
        are_features: The errors then name the settings that read a feature in another way.
    """

    def __init__(self, table: Table, decimal: Decimal, are_features: bool = True) -> None:
        self.table, self.decimal, self._are_features = table, decimal, are_features
        self._plain: dict[str, pl.Series | None] = {}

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
        if (numbers := self.plain_numbers(name)) is None:
            cells = tidy(self.table.text(name))
            if cells.is_in(list(TRUTH)).all():
                numbers = cells.replace_strict(TRUTH, default=None, return_dtype=pl.Float64)
            elif self.decimal == "plain":
                numbers = cells.cast(pl.Float64, strict=False)
            else:
                numbers = with_mark(cells, self._mark(name, cells))
            self._refuse_unfit(name, numbers.is_null() & cells.is_not_null(), "is no number")
            if (are_percent := cells.str.ends_with("%")).any():
                self._refuse_unfit(name, ~are_percent & (numbers != 0), "lacks the % that others have")
        return self._finite(name, numbers.to_numpy())

    def days(self, name: str) -> np.ndarray:
        """Since 1970. A time of day is left out."""
        if (column := self.table[name]).dtype in (pl.Date, pl.Datetime):
            return column.cast(pl.Date).cast(pl.Float64).to_numpy()
        cells = tidy(self.table.text(name))
        readings = [cells.str.extract(DATE).str.to_date(each, strict=False) for each in DATE_FORMATS]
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
        days, cells = self.days(name), tidy(self.table.text(name))
        parts = cells.str.extract_groups(TIME_OF_DAY).struct.unnest()
        self._refuse_unfit(name, cells.str.contains(":") & parts["hours"].is_null(), "is no time of day")
        hours, minutes, seconds, zone_hours, zone_minutes = (
            parts[part].cast(pl.Float64).fill_null(0).to_numpy()
            for part in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
        )
        hours = np.where(parts["half"].is_null(), hours, hours % 12 + 12 * parts["half"].eq_missing("pm").to_numpy())
        zone = np.copysign(60 * np.abs(zone_hours) + zone_minutes, zone_hours)
        return (86400 * days + 3600 * hours + 60 * (minutes - zone) + seconds) / 86400

    def vectors(self, name: str, width: int | None = None) -> np.ndarray:
        lists = self.table[name]
        if lists.dtype == pl.Array:
            lists = lists.arr.to_list()
        elif lists.dtype != pl.List:
            text = _unwrapped(self.table.text(name).str.to_lowercase())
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

    def _mark(self, name: str, cells: pl.Series) -> str:
        if self.decimal != "auto":
            return "." if self.decimal == "point" else ","
        point, comma = with_mark(cells, "."), with_mark(cells, ",")
        if point.count() != comma.count():
            if comma.count() > point.count() and self.may_be_pairs(cells) and self.settled_marks != {","}:
                vectors = f" or dataset.vectors={name}" if self._are_features else ""
                self._refuse(name, cells.is_not_null(), f"may be one number or two. Set dataset.decimal=comma{vectors}")
            return "." if point.count() > comma.count() else ","
        if (row := first_true(point != comma)) is None:
            return "."
        if len(self.settled_marks) == 1:
            return min(self.settled_marks)
        if not self.settled_marks and self.table.separator != ";" and not cells.str.contains(",").any():
            return "."
        raise self._mistake(name, row, "may have a decimal mark or thousands. Set dataset.decimal=point or comma")

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        too_large = (np.abs(values) > LARGEST).reshape(len(values), -1).any(axis=1)
        self._refuse(name, too_large, "is infinite, or beyond 3e38. Empty the cell to have the gap filled")
        return values

    def _refuse_unfit(self, name: str, wrong: pl.Series, cause: str) -> None:
        other_way = f", or set dataset.categories={name}" if self._are_features else ""
        self._refuse(name, wrong, f"{cause}. Correct the cell{other_way}")

    def _refuse(self, name: str, wrong: Mask, text: str) -> None:
        if (row := first_true(wrong)) is not None:
            raise self._mistake(name, row, text)

    def _mistake(self, name: str, row: int, text: str) -> FarhopError:
        leaving_out = f"; dataset.ignore={name} leaves it out" if self._are_features else ""
        return self.table.cell_mistake(name, row, f"{text}{leaving_out}.")
