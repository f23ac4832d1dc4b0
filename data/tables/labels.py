"""The label column as class numbers, or as a matrix of zeros and ones where nodes have several."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.notation import GAPS, NULLS, TRUTH
from farhop.data.progress import say
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE, Table, folded, listed, natural_order, shown
from farhop.data.targets import UNLABELLED
from farhop.data.workspace import Workspace

LABEL_NAMES = ("label", "labels", "class", "target", "y")
MAX_CLASSES = 10_000
NO_CLASS = (*NULLS, "?", "unknown", "unlabelled", "unlabeled")
# In a list, an item is quoted, or runs to the next comma.
ITEM = r"""'[^']*'|"[^"]*"|[^,\s][^,]*"""


def label_column(table: Table, given: str | None) -> str:
    if given:
        return table.require(given, "dataset.label")
    usual = [name for name in table.among(LABEL_NAMES) if not _is_a_position(table, name)]
    if len(usual) != 1:
        raise FarhopError(
            f"Cannot tell which column of {table.path} to predict: {listed(usual or table.names)}. "
            "Name it with dataset.label=<column>."
        )
    return usual[0]


def _is_a_position(table: Table, name: str) -> bool:
    """A `y` of many values beside an `x`."""
    is_paired = folded(name) == "y" and table.find("x") and not table[name].dtype.is_nested()
    numbers = table.text(name).cast(pl.Float64, strict=False).drop_nulls() if is_paired else pl.Series([0])
    return bool((numbers % 1 != 0).any() or numbers.n_unique() > FEWEST_ROWS_TO_JUDGE)


def unlabelled_marks(column: pl.Series, trained_on: Sequence[str]) -> list[str]:
    """The values that plainly name no class. -1 may be one beside 0 and 1, but not beside 0, 1 and 2."""
    is_plain = not column.dtype.is_nested() and column.n_unique() <= MAX_CLASSES
    values = column.cast(pl.String).drop_nulls().unique().sort().to_list() if is_plain else []
    marks = [value for value in values if value.lower() in NO_CLASS]
    others = {_plain(value) for value in values} - {*marks, "-1"}
    if len(others) > 2 and others == set(map(str, range(len(others)))):
        marks += [value for value in values if _plain(value) == "-1"]
    return [mark for mark in marks if len(others) > 1 and _plain(mark) not in map(_plain, trained_on)]


class LabelColumn:
    """A column's classes, and each node's.

    Attributes:
        names: The classes, sorted.
    """

    def __init__(self, table: Table, name: str, settings: CellSettings) -> None:
        self._table, self._name, self._settings = table, name, settings
        column = table[name] if table[name].dtype.is_nested() else self._cells()
        lists = self._lists(column)
        self.multilabel, self._labelled = lists is not None, column.is_not_null().to_numpy()
        # One row for each label that a node has.
        pairs = (column if lists is None else lists).to_frame("label").with_row_index("row")
        if lists is not None and (width := _indicator_width(lists)):
            ones = np.argwhere(lists.drop_nulls().explode().cast(pl.Float64).to_numpy().reshape(-1, width))
            self._rows, self._classes = np.flatnonzero(self._labelled)[ones[:, 0]], ones[:, 1]
            self.multilabel = not np.array_equal(self._rows, np.flatnonzero(self._labelled))
            self.names = list(map(str, range(width)))
            return
        pairs = (pairs if lists is None else pairs.explode("label")).drop_nulls()
        self._rows, written = pairs["row"].to_numpy(), pairs["label"].str.normalize("NFC")
        spellings = self._spellings(written)
        self.names = _sorted(set(spellings.values()))
        number = {name: index for index, name in enumerate(self.names)}
        numbers = {spelling: number[name] for spelling, name in spellings.items()}
        self._classes = written.replace_strict(numbers, default=None, return_dtype=pl.Int32).to_numpy()

    def check_learnable(self) -> None:
        where, count = f"The column {self._name} of {self._table.path}", len(self.names)
        if not self._labelled.any() or not count:
            raise FarhopError(f"{where} is empty. Label some nodes, or name another column with dataset.label.")
        if len(np.unique(self._classes)) == 1 and not self.multilabel:
            raise FarhopError(
                f"{where} has one class only, {shown(self.names[self._classes[0]])}, from "
                f"{self._table.place(int(self._rows[0]))} on. An empty label marks a node to predict, so give the "
                "other class a name, or name another column with dataset.label."
            )
        if count > max(FEWEST_ROWS_TO_JUDGE, len(self._rows) / 2):
            raise self._too_many(count)
        if doubtful := [name for name in self.names if name.lower() in (*GAPS, "-1", "unknown")]:
            say(f"{doubtful[0]} counts as a class. If it marks nodes to predict, set dataset.unlabelled={doubtful[0]}.")

    def numbered(self, names: Sequence[str], multilabel: bool, workspace: Workspace) -> np.ndarray:
        """As `Dataset.labels`, by the numbers of `names`. A class that they lack counts as no label."""
        number = {_plain(name): index for index, name in enumerate(names)} | {n: i for i, n in enumerate(names)}
        known = np.array([number.get(name, number.get(_plain(name), UNLABELLED)) for name in self.names], np.int32)
        if new := [name for name, found in zip(self.names, known, strict=True) if found == UNLABELLED]:
            say(f"Warning: the model was not trained on {listed(new)}, and will never predict it.")
        classes, nodes = known[self._classes], self._table.height
        if not multilabel:
            labels = np.full(nodes, UNLABELLED, np.int32)
            labels[self._rows] = classes
            return labels
        workspace.require_memory(8 * nodes * len(names), "The label matrix")
        matrix = np.zeros((nodes, len(names)), np.int8)
        matrix[self._rows[classes >= 0], classes[classes >= 0]] = 1
        matrix[~self._labelled] = UNLABELLED
        return matrix

    def _cells(self) -> pl.Series:
        cells = self._table.text(self._name)
        gaps = cells.is_in(self._settings.unlabelled)
        rest = cells.filter(~gaps).unique().str.to_lowercase()
        rest = rest.filter(~rest.is_in(GAPS))
        if rest.is_in(list(TRUTH)).all() or not rest.cast(pl.Float64, strict=False).has_nulls():
            gaps |= cells.str.to_lowercase().is_in(GAPS)
        return cells.set(gaps.fill_null(False), None)

    def _lists(self, column: pl.Series) -> pl.Series | None:
        if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
            items = column.cast(pl.List(pl.UInt8)) if column.dtype.inner == pl.Boolean else column
            return items.cast(pl.List(pl.String))
        separator = self._settings.label_separator
        distinct = self._table.text(self._name).filter(column.is_not_null()).unique().sort()
        if separator == "none" or distinct.is_empty():
            return None
        if distinct.str.contains(r"(?s)^\[.*\]$|^\{.*\}$").all():
            # NumPy prints a vector without commas.
            inner = column.str.slice(1).str.head(-1)
            spaced = not distinct.str.contains(r"[^\[\]\d\s.]").any()
            items = inner.str.extract_all(r"\S+" if spaced else ITEM)
        elif separator := self._separator(distinct) if separator == "auto" else separator:
            items = column.str.split(separator)
        else:
            return None
        item = pl.element().str.strip_chars().str.replace(r"""^(?:'(.*)'|"(.*)")$""", "${1}${2}")
        return items.list.eval(item.filter(item != ""))

    def _separator(self, distinct: pl.Series) -> str:
        """A class's own name may hold a comma. It is a list only if its parts recur."""
        for mark in "|;,":
            compound = distinct.filter(distinct.str.contains(mark, literal=True))
            parts = distinct.str.split(mark).explode().str.strip_chars()
            if compound.is_empty() or parts.n_unique() == len(parts):
                continue
            if mark != "," or _indicator_width(distinct.str.split(mark).list.eval(pl.element().str.strip_chars())):
                return mark
            cause = f"the label {shown(compound[0])} may be one class or a list"
            is_doubtful = self._table.text(self._name) == compound[0]
            self._table.refuse(is_doubtful, f"{cause}. Set dataset.label_separator=none or comma.")
        return ""

    def _spellings(self, written: pl.Series) -> dict[str, str]:
        """Each spelling's class, which is named by its commonest spelling."""
        counts = written.value_counts().sort(["count", "label"], descending=[True, False])
        if len(counts) > MAX_CLASSES:
            raise self._too_many(len(counts))
        policy, groups = self._settings.label_spelling, defaultdict(list)
        for spelling in counts["label"]:
            groups[spelling if policy == "keep" else _plain(spelling)].append(spelling)
        for plain, (usual, *others) in groups.items():
            if others and policy == "refuse" and plain not in TRUTH and not plain.isdigit():
                raise self._table.mistake(
                    int(self._rows[(written == others[0]).arg_true()[0]]),
                    f"the label {shown(others[0])} is elsewhere written {shown(usual)}. "
                    "Set dataset.label_spelling=merge if they are one class, or keep if they are two.",
                )
        return {spelling: group[0] for group in groups.values() for spelling in group}

    def _too_many(self, count: int) -> FarhopError:
        return FarhopError(
            f"The column {self._name} of {self._table.path} has {count:,} different values, so it holds ids or "
            f"measurements and not classes (at most {MAX_CLASSES:,}, and half as many as labels). Check dataset.label, "
            "or set dataset.target_kind=number."
        )


def _plain(name: str) -> str:
    return folded(name).removesuffix(".0").removesuffix(".") or name


def _sorted(names: set[str]) -> list[str]:
    numbers = pl.Series(in_order := sorted(names), dtype=pl.String).cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return sorted(in_order, key=lambda name: natural_order(_plain(name)))
    return [in_order[index] for index in numbers.arg_sort()]


def _indicator_width(lists: pl.Series) -> int:
    """The length that all lists have, if they hold only zeros and ones. Otherwise 0."""
    lengths = lists.list.len().drop_nulls().unique()
    are_flags = lists.drop_nulls().explode().cast(pl.Float64, strict=False).fill_null(2).is_in([0.0, 1.0]).all()
    return int(lengths[0]) if len(lengths) == 1 and lengths[0] > 1 and are_flags else 0
