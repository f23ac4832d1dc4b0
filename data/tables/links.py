"""Edges from a node table's own columns: those of `dataset.link_by`, and foreign keys into another table."""

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.tables.cells import Cells
from farhop.data.tables.encoders import categories_of
from farhop.data.tables.end_types import Types, holds_ids_of, resolved, stem, type_named
from farhop.data.tables.ends import EndColumns
from farhop.data.tables.nodes import NAMED_LIKE_AN_ID, Nodes

LinkBy = list[str] | Mapping[str, list[str]]


def link_columns(types: Types, link_by: LinkBy) -> Iterator[tuple[str, str, str]]:
    """Each one's type, its name and the type that it leads to. A list gives actor_1 and actor_2 the type actor."""
    groups = link_by.items() if isinstance(link_by, Mapping) else [("", link_by)]
    for to, name in ((to, name) for to, names in groups for name in names):
        found = {owner: nodes.table.find(name) for owner, nodes in types.items()}
        if not (owners := [owner for owner, each in found.items() if each not in (None, *types[owner].own_columns)]):
            table = next((types[owner] for owner in found if found[owner]), next(iter(types.values()))).table
            column = table.require(name, "dataset.link_by")
            raise FarhopError(f"{column} holds the ids of {table.path}, so it links no rows. Check dataset.link_by.")
        for owner in owners:
            column, others = str(found[owner]), {each: types[each] for each in types if each != owner}
            yield owner, column, resolved(to, types) or type_named(column, others) or stem(column) or column


def foreign_keys(types: Types, not_links: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """As `link_columns`. The name has to say which table it is, and the name or the values that they are ids."""
    for owner, nodes in types.items():
        table, others = nodes.table, {name: each for name, each in types.items() if name != owner}
        taken = {*nodes.own_columns, *map(table.find, not_links)}
        for column in (name for name in table.names if name not in taken):
            if (to := type_named(column, others)) and (
                NAMED_LIKE_AN_ID.search(column)
                or column == types[to].own_columns[0]
                or holds_ids_of(linked(nodes, column, True).ids[1], types[to])
            ):
                yield owner, column, to


def linked(nodes: Nodes, column: str, are_ids: bool) -> EndColumns:
    """An edge for each value in a cell, which may be a list or a|b. Any but ids are read as categories are."""
    table, own = nodes.table, nodes.own_columns[0]
    if table[column].dtype in (pl.List, pl.Array):
        lists = table[column].cast(pl.List(pl.String))
    else:
        lists = (table.text(column) if are_ids else categories_of(Cells(table, "auto"), column)).str.split("|")
    pairs = lists.to_frame("value").with_row_index("row").explode("value")
    pairs = pairs.with_columns(pl.col("value").str.strip_chars()).filter(pl.col("value") != "")
    edges = table.with_columns({}).picked(pairs["row"])
    edges = edges.with_columns({own: nodes.index.ids.gather(pairs["row"]), column: pairs["value"]})
    return EndColumns(edges, (own, column), nodes)
