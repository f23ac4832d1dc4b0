"""The edge table: where it starts, and which columns hold the ends."""

from collections.abc import Sequence

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.files import FrameFile, RawRow, RowFile
from farhop.data.tables.nodes import NAMED_LIKE_AN_ID, NodeIndex, without_digits
from farhop.data.tables.table import Table, folded, is_unnamed, listed

SOURCE_NAMES = ("source", "src", "from", "head", "source_id", "src_id", "from_id", "id_1", "node_1", "node1", "citing")
TARGET_NAMES = (
    *("target", "dst", "to", "tail", "target_id", "dst_id", "to_id", "id_2", "node_2", "node2", "cited"),
    *("dest", "destination"),
)
SAMPLED_ROWS = 1000

# dataset.source and dataset.target.
Named = tuple[str | None, str | None]


def end_cells(file: RowFile, named: Named) -> list[str]:
    """Some of the ids that the edges use, before the nodes are known. Row numbers are not among them."""
    for index, row in enumerate(file.head):
        if places := _places_of_ends(row.cells, named):
            return [below.cells[at] for below in file.head[index + 1 :] for at in places if at < len(below.cells)]
    first = file.head[0].cells
    start = 1 if len(first) > 2 and (not first[0] or is_unnamed(first[0])) else 0
    return [cell for row in file.head for cell in row.cells[start:]]


def edge_table(file: RowFile, nodes: NodeIndex, named: Named, has_header: bool | None, by_number: bool) -> Table:
    """A header has the names of both ends, or else neither a node nor a number.

    A comment that names both ends is a header too, unless some setting names a column `by_number`.
    """
    if isinstance(file, FrameFile):
        return file.table()
    # Hashtags can be ids.
    starts = [f"{mark} " if nodes.ids.str.starts_with(mark).any() else mark for mark in "#%"]
    comments = file.drop_comments([start for start in starts if not nodes.ids.str.starts_with(start).any()])
    known = known_cells(file, nodes)
    edge = next((index for index, row in enumerate(file.head) if known & set(row.cells)), len(file.head))
    if header := next((row for row in file.head[: edge + 1] if _places_of_ends(row.cells, named)), None):
        first, is_header = header, True
    else:
        first_edge = file.head[edge if edge < len(file.head) else 0]
        first = next(filter(file.is_full, file.head[:edge]), first_edge)
        is_header = not _is_an_edge(first, known, file.head)
    if first is not file.head[0]:
        say(f"{file.path}: the table starts on line {first.line + 1}, and the lines above it are skipped.")
    fitting = [names for names in comments if len(set(names)) == len(first.cells) and _places_of_ends(names, named)]
    if fitting and not (is_header or by_number or has_header is False):
        table = file.table(first, has_header=False)
        table = table.with_columns({name: table[str(place)] for place, name in enumerate(fitting[-1], 1)})
        table.has_header = True
        return table
    return file.table(first, is_header if has_header is None else has_header)


def names_the_ends(file: RowFile, named: Named) -> bool:
    """Whether the settings or a header do."""
    return all(named) or any(_places_of_ends(row.cells, named) for row in file.head)


def known_cells(file: RowFile, nodes: NodeIndex) -> set[str]:
    cells = pl.Series([cell for row in file.head for cell in row.cells])
    return set(cells.filter(nodes.numbers(cells) >= 0))


def _places_of_ends(cells: list[str], named: Named) -> list[int]:
    """Empty unless the cells name both."""
    names, places = list(map(folded, cells)), []
    for given, usual in zip(named, (SOURCE_NAMES, TARGET_NAMES), strict=True):
        wanted = [folded(given), *usual] if given and not given.isdigit() else usual
        places += [names.index(name) for name in wanted if name in names][:1]
    return places if len(places) == 2 else []


def _is_an_edge(row: RawRow, known: set[str], head: list[RawRow]) -> bool:
    """Also one between two unknown nodes: they are numbers, recur below, or differ from known ids only in digits."""
    if row.cells[:3] == ["", "0", "1"]:  # The header that pandas gives columns without names.
        return False
    below = {cell for other in head if other.line > row.line for cell in other.cells if cell}
    shapes = {without_digits(cell) for cell in known}
    are_numbers = pl.Series(row.cells).cast(pl.Float64, strict=False).is_finite()
    return are_numbers.any() or any(cell in below or without_digits(cell) in shapes for cell in row.cells)


def end_columns(table: Table, nodes: NodeIndex, named: Named, of_types: Sequence[str] = ()) -> tuple[str, str]:
    """`of_types` are the columns that are named after a node table."""
    ends = [
        [table.require(given, f"dataset.{setting}")] if given else table.among(usual)
        for given, setting, usual in zip(named, ("source", "target"), (SOURCE_NAMES, TARGET_NAMES), strict=True)
    ]
    if any(len(names) != 1 for names in ends):
        candidates = [name for name in table.names if not (is_unnamed(name) and table.names[2:])]
        if len(candidates) > 2:
            candidates = list(of_types) if of_types[1:] else _holding_nodes(table, candidates, nodes)
        if len(candidates) != 2:
            like_ids = [
                name for name in table.names if NAMED_LIKE_AN_ID.search(name) and table[name].is_duplicated().any()
            ]
            candidates = like_ids if len(like_ids) == 2 else candidates
        if not table.has_header and candidates[:2] in (table.names[:1], table.names[:2]):
            candidates = table.names[:2]
        settled = [names[0] for names in ends if len(names) == 1]
        if len(rest := [name for name in candidates if name not in settled]) + len(settled) != 2:
            raise FarhopError(
                f"Cannot tell which two columns of {table.path} hold an edge's ends: {listed(table.names)}. "
                f"The nodes' ids are in column {nodes.ids.name}. "
                "Name them with dataset.source and dataset.target, or set dataset.separator if they are run together."
            )
        ends = [names if len(names) == 1 else [rest.pop(0)] for names in ends]
    if ends[0] == ends[1]:
        raise FarhopError(f"Both ends of an edge are the column {ends[0][0]}. Change dataset.source or dataset.target.")
    return ends[0][0], ends[1][0]


def _holding_nodes(table: Table, names: list[str], nodes: NodeIndex) -> list[str]:
    """Past the second column, a few different numbers are weights, although they pass for ids."""
    step = 1 + table.height // SAMPLED_ROWS
    samples = {name: table.text(name).gather_every(step) for name in names if not table[name].dtype.is_nested()}
    most = max((sample.n_unique() for sample in samples.values()), default=0)

    def are_weights(sample: pl.Series) -> bool:
        return 10 * sample.n_unique() < most and not sample.cast(pl.Float64, strict=False).has_nulls()

    known = {
        name: nodes.numbers(sample) >= 0
        for name, sample in samples.items()
        if name in names[:2] or not are_weights(sample)
    }
    # The node table may list only the few nodes that have a label.
    if [name for name, cells in known.items() if cells.any()] == names[:2]:
        return names[:2]
    return [name for name, cells in known.items() if cells.mean() > 0.5]
