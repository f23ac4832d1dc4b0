"""What a column holds, judged by its cells, and whether it should be a feature at all."""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np
import polars as pl

from farhop.data.formats.notation import TRUTH, amounts, fitting_marks, seconds, tidy, with_mark
from farhop.data.formats.reading import extension
from farhop.data.tables.cells import DATE, Cells
from farhop.data.tables.nodes import NAMED_LIKE_AN_ID
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE, Table, first_true, word

Kind = Literal["numbers", "dates", "vectors", "categories", "texts", "id", "drawing", "empty"]

SAMPLED_CELLS = 2000
_NUMBER = r"(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|[+-]?inf)"
# A list that was cut short is still a list, so that it is refused as one.
_LISTS = "|".join(rf"{_NUMBER}(?:{gap}(?:{_NUMBER}|\.\.\.))+" for gap in (r"\s*,\s*", r"\s*;\s*", r"\s*\|\s*", r"\s+"))
VECTOR = rf"^(?:{_LISTS}|[\[({{]\s*(?:{_LISTS}|{_NUMBER})\s*[\])}}]|\[\])$"
LIKE_A_NUMBER = rf"^(?:{_NUMBER}|\W*\d[\d.,']*\W*)$"
MOST_PHRASES_AS_CATEGORIES = 100
DISTINCT_SHARE_OF_IDS = 0.95
GIVEAWAY_ERROR_SHARE = 0.02
NAMED_LIKE_A_CODE = re.compile(r"(code|zip\d?|postal|plz|fips|type|category)$|(^|[\W_])(zip|cod|cd)([\W_]|$)", re.I)
# Each code is a column, so numbers that may as well be amounts get them only up to a limit.
MOST_DENSE_CODES, MOST_SCATTERED_CODES, ROWS_PER_CODE = 40, 1000, 5
DRAWING = ("r", "g", "b", "color", "size", "x", "y")


def kind_of(cells: Cells, name: str) -> Kind:
    column = cells.table[name]
    if not column.count():
        return "empty"
    if name in cells.table.categories:
        return "categories"
    if column.dtype in (pl.Date, pl.Datetime):
        return "dates"
    if column.dtype == pl.Duration:
        return "numbers"
    if isinstance(column.dtype, pl.List | pl.Array):
        return "vectors" if column.dtype.inner.is_numeric() or column.dtype.inner == pl.Boolean else "texts"
    if (numbers := cells.plain_numbers(name)) is not None:
        return "id" if _numbers_name_rows(name, numbers.drop_nulls().to_numpy()) else "numbers"

    column = cells.table.text(name).drop_nulls()
    sample = tidy(column.gather_every(1 + len(column) // SAMPLED_CELLS)).drop_nulls().unique()
    if sample.is_in(list(TRUTH)).all():
        return "numbers"
    is_distinct = len(column) >= FEWEST_ROWS_TO_JUDGE and column.n_unique() > DISTINCT_SHARE_OF_IDS * len(column)
    if is_distinct and NAMED_LIKE_AN_ID.search(name):
        return "id"
    if kind := _kind_of_figures(cells, sample):
        return kind
    are_phrases = sample.str.contains(r"\w[\s,;|]+\w").sum() >= len(sample) / 3
    if are_phrases and column.n_unique() > min(MOST_PHRASES_AS_CATEGORIES, len(column) / 2):
        return "texts"
    return "id" if is_distinct else "categories"


def feature_kind(cells: Cells, name: str) -> Kind:
    """As `kind_of`, but it refuses numbers that would be read as words, or dropped as ids."""
    kind, column = kind_of(cells, name), cells.table[name]
    if kind not in ("texts", "id") or column.dtype != pl.String or NAMED_LIKE_AN_ID.search(name):
        return kind
    rows = column.is_not_null().arg_true().head(SAMPLED_CELLS)
    words = tidy(column[rows]).str.extract_all(r"""[^\s,;|\[\](){}'"]+""")
    are_numbers = words.list.eval(pl.element().str.contains(rf"^(?:\w+[:=])?{_NUMBER}$"))
    numbers, total = are_numbers.list.sum(), words.list.len()
    # Several of them, or one before its unit.
    are_figures = (2 * numbers >= total) & ((numbers > 2) | ((total > 1) & are_numbers.list.first()))
    if 2 * are_figures.sum() > len(rows):
        raise cells.table.cell_mistake(
            name,
            rows[first_true(are_figures) or 0],
            "is mostly numbers, but no number or list that can be read. Write it as 0.5 or [0.5, 2]. "
            f"To take it as words, set {word('dataset.texts', name)}; dataset.ignore leaves it out.",
        )
    return kind


def _kind_of_figures(cells: Cells, sample: pl.Series) -> Kind | None:
    """A column that is mostly of one kind counts as that kind, so that its other cells are refused by name."""

    def mostly(pattern: str) -> bool:
        return 2 * sample.str.contains(pattern).sum() >= len(sample)

    if mostly(DATE):
        return "dates"
    marks = {"auto": ".,", "point": ".", "comma": ",", "plain": ""}[cells.decimal]
    if cells.decimal == "auto" and cells.may_be_pairs(sample) and cells.settled_marks == {"."}:
        marks = "."
    if set(marks) & set(fitting_marks(sample)):
        return "numbers"
    are_lists = sample.str.contains(VECTOR)
    only_lists = are_lists & with_mark(sample, ".").is_null() & with_mark(sample, ",").is_null()
    if are_lists.all() or (mostly(VECTOR) and only_lists.sum() > max(1, len(sample) / 10)):
        return "vectors"
    if mostly(LIKE_A_NUMBER) or (mostly(r"\d") and _have_units(sample)):
        return "numbers"
    return "vectors" if mostly(VECTOR) else None


def _have_units(sample: pl.Series) -> bool:
    """Seats and ordinals end in several letters too. Sums in several units count, so that they are refused."""
    units, enough = amounts(sample)[1].drop_nulls(), 0.8 * len(sample)
    are_sums = len(sample) > FEWEST_ROWS_TO_JUDGE and 2 * sample.str.contains(r"\p{Sc}|\d[.,]\d").sum() > len(sample)
    has_one_unit = units.filter(units != "").n_unique() == 1
    return (len(units) >= enough and (are_sums or has_one_unit)) or seconds(sample).count() >= enough


def code_likeness(cells: Cells, name: str) -> Literal["stated", "likely", "possible"] | None:
    """Whether a column of numbers may hold codes, such as postcodes. None unless they are whole, and recur."""
    values = cells.numbers(name)
    if ((values := values[~np.isnan(values)]) != values.round()).any():
        return None
    if not 2 < len(distinct := np.unique(values)) <= len(values) / 2 or len(values) < FEWEST_ROWS_TO_JUDGE:
        return None
    is_padded = (
        cells.table[name].dtype == pl.String and cells.table[name].head(SAMPLED_CELLS).str.contains(r"^0\d").any()
    )
    if is_padded or NAMED_LIKE_A_CODE.search(name) or NAMED_LIKE_AN_ID.search(name):
        return "stated"
    # Counts lie side by side, and round sums share a factor.
    steps = np.diff(distinct).clip(max=2**62).astype(np.int64)
    most = MOST_SCATTERED_CODES if np.median(steps) > 2 and np.gcd.reduce(steps) == 1 else MOST_DENSE_CODES
    return "likely" if len(distinct) <= min(most, len(values) / ROWS_PER_CODE) else "possible"


def drawing_columns(table: Table, offered: Collection[str]) -> list[str]:
    """The colours, sizes and positions that Gephi and the like save. They often show the classes."""
    names = [name for name in table.among(DRAWING) if name in offered]
    fewest = 3 if extension(table.path) in (".graphml", ".gml", ".gexf") else 6
    return names + table.among(["z"]) if len(names) >= fewest else []


def _numbers_name_rows(name: str, numbers: np.ndarray) -> bool:
    if len(numbers) < FEWEST_ROWS_TO_JUDGE or (numbers != numbers.round()).any():
        return False
    if NAMED_LIKE_AN_ID.search(name):
        return pl.Series(numbers).n_unique() > DISTINCT_SHARE_OF_IDS * len(numbers)
    return bool((numbers[1:] == numbers[:-1] + 1).all())


def gives_away(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a node's class can be told from the nodes with the same value, or with the nearest ones."""
    shares = np.bincount(classes) / len(classes)
    by_chance = 1 - shares @ shares
    # Shuffled first, because a file sorted by class would make any constant look telling.
    order = np.random.default_rng(0).permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    changes, same_value = np.diff(classes[order]) != 0, np.diff(values[order]) == 0
    allowed = GIVEAWAY_ERROR_SHARE * by_chance
    if by_chance * len(values) < FEWEST_ROWS_TO_JUDGE:
        return False
    # A value that only the commonest class has, such as an amount of 0, does not tell the others.
    repeated = np.bincount(classes[order][1:][same_value], minlength=len(shares)) / len(classes)
    if (repeated > shares / 2)[shares > 0].mean() > 0.5 and changes[same_value].mean() <= allowed:
        return True
    return bool(changes.sum() - (np.count_nonzero(shares) - 1) <= allowed * len(values))
