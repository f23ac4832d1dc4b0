"""From the ids at the edges' ends to the nodes' rows, and what to advise where they do not match."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from farhop.data.progress import say
from farhop.data.tables.nodes import NodeIndex, Nodes, plainly
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE, Table, first_true, shown, word

SAMPLED_ROWS = 200


def numbered_edges(
    table: Table,
    ends: Sequence[pl.Series],
    nodes: Sequence[NodeIndex],
    drop_unknown: bool,
    advice: Callable[[int], str],
) -> tuple[np.ndarray, np.ndarray]:
    """Shape (E, 2), and a mask of their rows. `ends` and `nodes` are for the sources, then the targets."""
    for ids in ends:
        edge = f"the edge from column {ends[0].name} to {ends[1].name}"
        table.refuse(ids.is_null(), f"column {ids.name} is empty, so {edge} has one end. Fill it or remove the row.")
    numbers = [index.numbers(ids) for ids, index in zip(ends, nodes, strict=True)]
    unknown = (numbers[0] < 0) | (numbers[1] < 0)
    if (row := first_true(unknown)) is not None:
        if not drop_unknown or unknown.all():
            end = 0 if numbers[0][row] < 0 else 1
            raise table.mistake(
                row,
                f"{shown(ends[end][row])} in column {ends[end].name} is not in the node table "
                f"({unknown.sum():,} of {len(unknown):,} edges have such an end).{nodes[end].hint(ends[end][row])} "
                + advice(end),
            )
        say(f"{table.path}: {unknown.sum():,} of {len(unknown):,} edges have an unknown end, and are left out.")
        numbers = [each[~unknown] for each in numbers]
    return np.stack(numbers, axis=1), ~unknown


@dataclass(frozen=True)
class EndColumns:
    """The two columns that were taken for the ends, or the one of them that has ids of these `nodes`.

    Args:
        shift: Added to the number at each end.
        are_rows: The numbers count the node table's rows from 0.
    """

    table: Table
    names: tuple[str, ...]
    nodes: Nodes
    shift: int = 0
    are_rows: bool = False

    @cached_property
    def ids(self) -> list[pl.Series]:
        return [self._ids_in(self.table.text(name)) for name in self.names]

    @cached_property
    def unknown(self) -> pl.Series:
        unknown = [ids.filter(self.nodes.index.numbers(ids) < 0).alias("id") for ids in self.ids]
        return plainly(pl.concat(unknown).drop_nulls().unique()).unique().sort()

    @property
    def taken(self) -> str:
        return (
            f"The ids were taken from {self.nodes.id_source}, and the ends from "
            f"column{'s' * (len(self.names) - 1)} {' and '.join(self.names)} of {self.table.path}."
        )

    def advice(self) -> str:
        """Adding or dropping is offered only where the nodes are really missing."""
        if remedy := self.other_reading():
            return f"{self.taken} {remedy}"
        count = len(self.nodes.index.ids)
        if not self._matched or (count >= FEWEST_ROWS_TO_JUDGE and self._matched < count / 2):
            return f"{self.taken} {self.comparison}"
        return f"{self.taken} Set dataset.unknown_nodes=add to add such nodes, or drop to leave their edges out."

    @property
    def comparison(self) -> str:
        ids, ends = (", ".join(map(shown, each.drop_nulls().head(3))) for each in (self.nodes.index.ids, self.ids[0]))
        return (
            f"The ids begin {ids}, and the ends {ends}. "
            "Write them alike, or name other columns with dataset.id, dataset.source and dataset.target."
        )

    def other_reading(self) -> str:
        """The settings under which the ends do match, or nothing."""
        if self.unknown.is_empty():
            return ""
        readings = [*self._other_ids(), *self._other_ends()] or self._other_spelling()
        return " ".join([*readings, *self._other_counting()] or self._missed_header())

    def _ids_in(self, written: pl.Series) -> pl.Series:
        if not (self.shift or self.are_rows):
            return written
        numbers, count = plainly(written).cast(pl.Int64, strict=False) + self.shift, len(self.nodes.index.ids)
        is_stray = numbers.is_null() | (~numbers.is_between(0, count - 1) if self.are_rows else False)
        if (row := first_true(is_stray & written.is_not_null())) is not None:
            what = f"row from 0 to {count - 1}" if self.are_rows else "whole number"
            raise self.table.mistake(
                row, f"{shown(written[row])} is no {what}. {self.taken} Check dataset.ends and dataset.shift."
            )
        return (self.nodes.index.ids.gather(numbers) if self.are_rows else numbers.cast(pl.String)).alias(written.name)

    @cached_property
    def _distinct(self) -> pl.Series:
        return plainly(pl.concat([ids.unique().alias("id") for ids in self.ids]).drop_nulls()).unique()

    @property
    def _matched(self) -> int:
        return len(self._distinct) - len(self.unknown)

    def _other_ids(self) -> Iterator[str]:
        table, ends = self.nodes.table, NodeIndex(self._distinct)
        for name in _plain_columns(table):
            if (ends.numbers(table.text(name).head(SAMPLED_ROWS)) >= 0).any() and table[name].is_unique().all():
                matched = np.count_nonzero(ends.numbers(table.text(name)) >= 0)
                if matched == len(self._distinct) or matched > max(2 * self._matched, table.height / 2):
                    yield f"The ends match its column {name}: set {word('dataset.id', name)}."

    def _other_ends(self) -> Iterator[str]:
        def are_nodes(ids: pl.Series) -> bool:
            return bool((self.nodes.index.numbers(ids) >= 0).all())

        # Weights can pass for ids too, but they have few values.
        fitting = [
            name
            for name in _plain_columns(self.table)
            if are_nodes((ids := self.table.text(name)).head(SAMPLED_ROWS))
            and are_nodes(ids)
            and (name in self.names or 4 * ids.n_unique() > max(self._matched, 4))
        ]
        if len(fitting) == len(self.names) == 2 and set(fitting) != set(self.names):
            settings = f"{word('dataset.source', fitting[0])} {word('dataset.target', fitting[1])}"
            yield f"The columns {fitting[0]} and {fitting[1]} hold those ids: set {settings}."

    def _other_counting(self) -> Iterator[str]:
        numbers, index = self._distinct.cast(pl.Int64, strict=False), self.nodes.index
        if numbers.has_nulls() or self.shift or self.are_rows or self._other_spelling():
            return
        rows = np.empty(0)
        for shift, than in [(-1, "more"), (1, "less")]:
            if ((found := index.numbers((numbers + shift).cast(pl.String))) >= 0).all():
                rows = found
                yield f"Each end is one {than} than an id, as when a file counts from 1: set dataset.shift={shift}."
        for first, settings in [(0, "dataset.ends=rows"), (1, "dataset.ends=rows dataset.shift=-1")]:
            counted = numbers.to_numpy() - first
            fits = counted.min() >= 0 and len(index.ids) / 2 <= counted.max() < len(index.ids)
            if fits and not np.array_equal(counted, rows):
                yield f"If the ends count the node table's rows from {first}, set {settings}."

    def _other_spelling(self) -> list[str]:
        if len(rounded := self.unknown.filter(self.unknown.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$|^\d{16,}\.0$"))):
            return [f"{shown(rounded[0])} is an id that was saved as a number and lost digits. Export the ids as text."]
        near = self.nodes.index.look_alikes(self.unknown)
        if 2 * near.count() <= len(near) or (row := first_true(near.is_not_null())) is None:
            return []
        return [f"Most unknown ends, such as {shown(self.unknown[row])}, are misspelt ids. {self.comparison}"]

    def _missed_header(self) -> list[str]:
        below = (ids[1:].is_in(self.unknown.implode()).any() for ids in self.ids)
        if self.table.has_header or len(self.unknown) != 2 or self.table.height < FEWEST_ROWS_TO_JUDGE or any(below):
            return []
        return ["Only the first row has unknown ends. If it is a header, set dataset.edge_header=true."]


def _plain_columns(table: Table) -> list[str]:
    return [name for name in table.names if table[name].dtype == pl.String or table[name].dtype.is_numeric()]
