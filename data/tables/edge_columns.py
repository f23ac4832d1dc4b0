"""What the edge table holds beside the ends: weights, other numbers, kinds and dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.graph import LARGEST, can_be_weights
from farhop.data.progress import say
from farhop.data.tables.cells import Cells
from farhop.data.tables.encoders import categories_of
from farhop.data.tables.encoding import EdgeReading
from farhop.data.tables.kinds import kind_of
from farhop.data.tables.settings import Decimal, Names
from farhop.data.tables.table import LISTED, Table, codes_of, first_true, is_unnamed, listed, natural_order, shown

MOST_EDGE_TYPES = 256
NAMED_LIKE_A_TIME = re.compile(r"time|date|year", re.IGNORECASE)

TimeUnit = Literal["days", "number"]


@dataclass(frozen=True, kw_only=True)
class EdgeSettings:
    """The edge table's columns that are to be used."""

    weight: str | None = "auto"
    edge_values: Names = field(default_factory=list)
    edge_type: str | None = None
    edge_time: str | None = None

    @property
    def further_columns(self) -> list[str]:
        names = self.weight, *self.edge_values, self.edge_type, self.edge_time
        return [name for name in names if name and name != "auto"]


def times_in(cells: Cells, name: str) -> tuple[np.ndarray, TimeUnit]:
    """Dates as days since 1970, or numbers such as years as they are."""
    return (cells.moments(name), "days") if kind_of(cells, name) == "dates" else (cells.numbers(name), "number")


def _are_unix_times(column: pl.Series) -> bool:
    return bool(column.cast(pl.Float64, strict=False).is_between(5e8, 4e9).fill_null(False).all())


class EdgeColumns:
    """Reads the columns that the settings name. `kept` marks the rows that became edges."""

    def __init__(self, table: Table, settings: EdgeSettings, decimal: Decimal, kept: np.ndarray) -> None:
        self._table, self._settings, self._kept, self._used = table, settings, kept, set[str]()
        self._cells = Cells(table, decimal, are_features=False)

    def weights(self, stored: EdgeReading | None) -> tuple[str, np.ndarray] | tuple[None, None]:
        """With their column's key. `auto` takes the column that a run took, or else one named like weights."""
        if self._settings.weight != "auto":
            name = self._column("weight")
        elif stored:
            name = stored.weight and self._table.find(stored.weight)
        else:
            name = next(filter(self._holds_weights, self._table.among(("weight", "weights", "edge_weight"))), None)
        if not name:
            return None, None
        self._used.add(name)
        weights = self._cells.numbers(name)
        as_values = f"dataset.weight=null and dataset.edge_values={name}"
        self._refuse_gaps(name, np.isnan(weights), f"Fill it in, or set {as_values}")
        cause = f"is no weight, which runs from 0 to {LARGEST:g}. Set {as_values}, which takes any numbers."
        self._table.refuse_cells(name, ((weights < 0) | (weights > LARGEST)) & self._kept, cause)
        return self._table.keys[name], weights[self._kept]

    def _holds_weights(self, name: str) -> bool:
        with suppress(FarhopError):
            return can_be_weights(self._cells.numbers(name)[self._kept])
        return False

    def values(self) -> dict[tuple[str, str], np.ndarray]:
        """By key and name, in an order that does not depend on the command's."""
        names = {self._table.require(name, "dataset.edge_values") for name in self._settings.edge_values}
        self._used |= names
        titles = sorted((self._table.keys[name], name) for name in names)
        return {(key, name): times_in(self._cells, name)[0][self._kept] for key, name in titles}

    def times(self) -> tuple[np.ndarray, TimeUnit] | tuple[None, None]:
        if (name := self._column("edge_time")) is None:
            return None, None
        times, unit = times_in(self._cells, name)
        self._refuse_gaps(name, np.isnan(times), "Without a date the edge could leak the future, so fill it in")
        return times[self._kept], unit

    def kinds(self, trained_on: Sequence[str] | None) -> tuple[list[str], np.ndarray | None]:
        """The values of `dataset.edge_type`, or those that a run was `trained_on`, and each edge's place among them."""
        if (name := self._column("edge_type")) is None:
            return [], None
        kinds = categories_of(self._cells, name)
        self._refuse_gaps(name, kinds.is_null().to_numpy(), "Give the edge a kind")
        names = list(trained_on or sorted(kinds.filter(self._kept).unique(), key=natural_order))
        if len(names) > MOST_EDGE_TYPES:
            raise FarhopError(
                f"The column {name} of {self._table.path} has {len(names):,} different values, and a graph has at most "
                f"{MOST_EDGE_TYPES} kinds of edge. Check dataset.edge_type."
            )
        codes = codes_of(kinds, names)
        if (row := first_true((codes < 0) & self._kept)) is not None:
            raise self._table.mistake(row, f"the model knows the kinds {listed(names)}, and not {shown(kinds[row])}.")
        return names, codes[self._kept]

    def mention_unused(self, ends: Sequence[str]) -> None:
        unused = [name for name in self._table.names if name not in (*ends, *self._used) and not is_unnamed(name)]
        for name in unused[:LISTED]:
            say(f"The edges' column {name} is not used.{self._advice(name)}")
        if unused[LISTED:]:
            say(f"Nor are {listed(unused[LISTED:])}.")

    def _advice(self, name: str) -> str:
        column = self._table[name]
        kind = "vectors" if column.dtype.is_nested() or column.dtype == pl.Binary else kind_of(self._cells, name)
        if kind == "dates" or (kind == "numbers" and (NAMED_LIKE_A_TIME.search(name) or _are_unix_times(column))):
            return f" dataset.edge_time={name} dates the edges by it, for split=time."
        if kind == "numbers":
            summary = f" dataset.edge_values={name} summarises it for each node"
            is_weight = not column.has_nulls() and not self._table.text(name).str.contains("^[-\u2212]").any()
            return f"{summary}, and dataset.weight={name} weighs the edges by it." if is_weight else f"{summary}."
        is_kind = kind in ("categories", "texts") and column.n_unique() <= MOST_EDGE_TYPES
        return f" dataset.edge_type={name} makes a relation of each of its values." if is_kind else ""

    def _column(self, setting: str) -> str | None:
        if (given := getattr(self._settings, setting)) is None:
            return None
        self._used.add(name := self._table.require(given, f"dataset.{setting}"))
        return name

    def _refuse_gaps(self, name: str, is_empty: np.ndarray, remedy: str) -> None:
        self._table.refuse(is_empty & self._kept, f"column {name} is empty. {remedy}.")
