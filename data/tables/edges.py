"""The edge table: where it starts, which columns hold the ends, and the nodes that they name."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.files import ParquetFile, RawRow, RowFile
from farhop.data.tables.nodes import NodeIndex
from farhop.data.tables.table import Table, first_true, folded, listed, shown

SOURCE_NAMES = ("source", "src", "from", "head", "source_id", "src_id", "from_id", "id_1", "node_1", "node1", "citing")
TARGET_NAMES = (
    *("target", "dst", "to", "tail", "target_id", "dst_id", "to_id", "id_2", "node_2", "node2", "cited"),
    *("dest", "destination"),
)
SAMPLED_ROWS = 1000


def edge_table(file: RowFile, nodes: NodeIndex, named: Sequence[str | None]) -> Table:
    """A header has the names of both ends, or else neither a node nor a number."""
    if isinstance(file, ParquetFile):
        return file.table()
    # Hashtags can be ids.
    starts = [mark + " " * nodes.ids.str.starts_with(mark).any() for mark in "#%"]
    file.blank_lines_starting([start for start in starts if not nodes.ids.str.starts_with(start).any()])
    cells = pl.Series([cell for row in file.head for cell in row.cells])
    known = set(cells.filter(nodes.numbers(cells) >= 0))
    given = [[folded(name)] if name and not name.isdigit() else [] for name in named]

    def names_the_ends(row: RawRow) -> bool:
        names = set(map(folded, row.cells))
        return all(names & {*own, *usual} for own, usual in zip(given, (SOURCE_NAMES, TARGET_NAMES), strict=True))

    edge = next((index for index, row in enumerate(file.head) if known & set(row.cells)), len(file.head))
    if header := next(filter(names_the_ends, file.head[: edge + 1]), None):
        first, has_header = header, True
    else:
        first = next(filter(file.is_full, file.head[:edge]), file.head[edge % len(file.head)])
        has_header = not _is_an_edge(first, known, file.head)
    if first is not file.head[0]:
        say(f"{file.path}: the table starts on line {first.line + 1}, and the lines above it are skipped.")
    return file.table(first, has_header)


def _is_an_edge(row: RawRow, known: set[str], head: list[RawRow]) -> bool:
    """Also one between two unknown nodes: they are numbers, recur below, or differ from known ids only in digits."""
    below = {cell for other in head if other.line > row.line for cell in other.cells if cell}
    shapes = {re.sub(r"\d+", "0", cell) for cell in known}
    are_numbers = pl.Series(row.cells).cast(pl.Float64, strict=False).is_finite()
    return are_numbers.any() or any(cell in below or re.sub(r"\d+", "0", cell) in shapes for cell in row.cells)


def end_columns(table: Table, nodes: NodeIndex, source: str | None, target: str | None) -> tuple[str, str]:
    ends = [
        [table.require(given, setting)] if given else table.among(usual)
        for given, setting, usual in [
            (source, "dataset.source", SOURCE_NAMES),
            (target, "dataset.target", TARGET_NAMES),
        ]
    ]
    if any(len(names) != 1 for names in ends):
        candidates = table.names
        if len(candidates) > 2:
            candidates = [name for name in candidates if _holds_nodes(table, name, nodes)]
        # A third column of small numbers is a weight.
        if not table.has_header and candidates[:2] == table.names[:2]:
            candidates = candidates[:2]
        settled = [names[0] for names in ends if len(names) == 1]
        if len(rest := [name for name in candidates if name not in settled]) + len(settled) != 2:
            raise FarhopError(
                f"Cannot tell which two columns of {table.path} hold an edge's ends: {listed(table.names)}. "
                "Name them with dataset.source and dataset.target, or set dataset.separator if they are run together."
            )
        ends = [names if len(names) == 1 else [rest.pop(0)] for names in ends]
    if ends[0] == ends[1]:
        raise FarhopError(f"Both ends of an edge are the column {ends[0][0]}. Change dataset.source or dataset.target.")
    return ends[0][0], ends[1][0]


def unknown_ids(ends: Sequence[pl.Series], nodes: NodeIndex) -> pl.Series:
    unknown = pl.concat([ids.filter(nodes.numbers(ids) < 0).alias("id") for ids in ends])
    return unknown.drop_nulls().unique().sort()


def numbered_edges(
    table: Table, ends: Sequence[pl.Series], nodes: Sequence[NodeIndex], drop_unknown: bool
) -> np.ndarray:
    """Shape (E, 2). `ends` and `nodes` are each for the sources, then for the targets."""
    for ids in ends:
        if (row := first_true(ids.is_null())) is not None:
            raise table.mistake(row, f"column {ids.name} is empty, so the edge has one end. Fill it or remove the row.")
    numbers = [index.numbers(ids) for ids, index in zip(ends, nodes, strict=True)]
    unknown = (numbers[0] < 0) | (numbers[1] < 0)
    if (row := first_true(unknown)) is not None:
        if not drop_unknown or unknown.all():
            end = int(numbers[0][row] >= 0)
            raise table.mistake(
                row,
                f"{shown(ends[end][row])} in column {ends[end].name} is not in the node table "
                f"({unknown.sum():,} of {len(unknown):,} edges have such an end).{nodes[end].hint(ends[end][row])} "
                "Set dataset.unknown_nodes=add to add such nodes, or drop to leave their edges out.",
            )
        say(f"{table.path}: {unknown.sum():,} of {len(unknown):,} edges have an unknown end, and are left out.")
        numbers = [each[~unknown] for each in numbers]
    return np.stack(numbers, axis=1)


def _holds_nodes(table: Table, name: str, nodes: NodeIndex) -> bool:
    if table[name].dtype.is_nested():
        return False
    sample = table.text(name).head(SAMPLED_ROWS)
    return bool((nodes.numbers(sample) >= 0).mean() > 0.5)
