"""Which type of node a column of ids means. Numbers match by chance, so for them only names count."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import zip_longest

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.direction import are_named_like_a_flow
from farhop.data.tables.edges import end_cells
from farhop.data.tables.ends import SAMPLED_ROWS, EndColumns
from farhop.data.tables.files import RowFile
from farhop.data.tables.nodes import ID_NAMES, NAMED_LIKE_AN_ID, ROW, Nodes, are_words, id_column
from farhop.data.tables.table import Table, is_unnamed, listed, word

Types = Mapping[str, Nodes]

NO_KIND = re.compile(r"[a-z]|id|idx|[ug]?uid|index|key|no|nr|num|number|code|name|unnamed|nodes?|vertex")
# They say which end it is, and not what it is.
ROLES = re.compile(
    r"from|to|src|dst|dest|destination|origin|source|target|head|tail|start|end|left|right|first|second|in|out|other|"
    r"next|previous|parent|child|citing|cited|ref|reference|related|linked|neighbou?r|friend|follow(er|ee|ed|ing|s)|"
    r"contact|manager|boss|supervisor|referrer|partner|coauthor"
)
# Two of these are surely two kinds.
THINGS = re.compile(
    r"user|customer|client|member|person|account|student|patient|author|actor|director|artist|movie|film|item|product|"
    r"book|song|track|video|game|paper|article|post|page|tag|course|merchant|shop|store|business|company|device|card|"
    r"order|group|venue|drug|gene|protein|disease"
)


@lru_cache(2**12)
def stem(name: str, with_roles: bool = True) -> str:
    """What user, userId and user_2_id have in common."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\w{4})(?=id$)", "_", name).lower())
    kept = (each for each in words if not NO_KIND.fullmatch(each))
    return "_".join(each for each in kept if with_roles or not ROLES.fullmatch(each))


def names_type(column: str, name: str) -> bool:
    """In the singular or the plural, and after any other words, as in cited_paper_id."""
    wanted, *stems = (re.sub(r"[iesy]+$", "", each) for each in (stem(name), stem(column), stem(column, False)))
    return bool(wanted) and any(f"_{each}".endswith(f"_{wanted}") for each in stems)


def resolved(name: str, names: Collection[str]) -> str:
    """The one of `names` that it spells in another way, or else itself."""
    alike = (each for each in names if names_type(name, each) and names_type(each, name))
    return name if name in names else next(alike, name)


def type_named(column: str, types: Types) -> str | None:
    """By the type's name, or else by that of its id column or its file."""
    for clue in (str, lambda name: types[name].own_columns[0], lambda name: types[name].table.path.stem):
        if len(found := [name for name in types if names_type(column, clue(name))]) == 1:
            return found[0]
    return None


def own_id_column(table: Table, name: str, edges: Collection[RowFile], is_alone: bool) -> str:
    """In the table of users, user_id comes before id. A table that nothing refers to needs no ids."""
    named = [column for column in table.names if resolved(column, [name]) == name]
    likely = [*filter(NAMED_LIKE_AN_ID.search, named)] or table.among(ID_NAMES)
    if not (likely or edges):
        like_ids = sorted(filter(NAMED_LIKE_AN_ID.search, table.names), key=is_unnamed) if is_alone else named
        likely = [column for column in like_ids if table[column].is_unique().all()][:1] or [ROW] * is_alone
    if len(likely) == 1:
        return likely[0]
    columns = (each for file in edges for each in zip_longest(*(row.cells for row in file.head), fillvalue=""))
    own = [cell for column in columns if any(names_type(each, name) for each in column) for cell in column]
    return id_column(table, own or [cell for file in edges for cell in end_cells(file, (None, None))])


def holds_ids_of(values: pl.Series, nodes: Nodes) -> bool:
    """Whether they are words, and most are the nodes' ids."""
    sample = values.gather_every(1 + len(values) // SAMPLED_ROWS).drop_nulls()
    return are_words(sample) and 2 * (nodes.index.numbers(sample) >= 0).sum() > len(sample)


def end_types(ends: EndColumns, types: Types) -> list[str]:
    """A name that is not among the `types` is of a type without a table."""
    if len(types) == 1:
        return _beside_one_table(ends, *types)
    found = []
    for column, ids in zip(ends.names, ends.ids, strict=True):
        named = type_named(column, types)
        fitting = [named] if named else [name for name, nodes in types.items() if holds_ids_of(ids, nodes)]
        if len(fitting) != 1:
            raise FarhopError(
                f"Cannot tell whose ids the column {column} of {ends.table.path} holds: {listed(fitting or types)}. "
                f"Set dataset.end_types=[<type of {ends.names[0]}>,<type of {ends.names[1]}>]. "
                "A type that has no table takes a new name."
            )
        found += fitting
    return found


def _beside_one_table(ends: EndColumns, name: str) -> list[str]:
    """With user_id and movie_id, user 7 is not movie 7."""
    kinds, index, path = [stem(column, False) for column in ends.names], ends.nodes.index, ends.table.path
    if kinds[0] == kinds[1]:
        return [name, name]
    distinct = [ids.drop_nulls().unique() for ids in ends.ids]
    known = [index.numbers(ids) >= 0 for ids in distinct]
    is_named = [type_named(column, {name: ends.nodes}) is not None for column in ends.names]
    fits = [named + each.sum() / (len(index.ids) + (~each).sum()) for named, each in zip(is_named, known, strict=True)]
    other = int(fits[0] >= fits[1])
    shared = distinct[other].is_in(distinct[1 - other].implode()).to_numpy() | (known[other] & is_named[1 - other])
    if not shared.any():  # Nothing would be merged.
        return [name, name]
    apart, are_things = [[kinds[0], name], [name, kinds[1]]], all(map(THINGS.fullmatch, kinds))
    as_one, *as_two = (word("dataset.end_types", f"[{','.join(each)}]") for each in ([name, name], *apart))
    may_differ = all(kinds) and not (are_named_like_a_flow(ends.names) or holds_ids_of(ends.ids[other], ends.nodes))
    if may_differ and are_things and abs(fits[0] - fits[1]) > 0.1:
        say(f"{path}: {ends.names[other]} is another kind of id than {ends.names[1 - other]}. If not, set {as_one}.")
        return apart[other]
    are_ids = any(is_named) or all(map(NAMED_LIKE_AN_ID.search, ends.names))
    if may_differ and (are_things or are_ids or (ends.ids[0] == ends.ids[1]).any()):
        raise FarhopError(
            f"The columns {' and '.join(ends.names)} of {path} are named as two kinds of id, and have values in "
            f"common. If {ends.names[1]} is another kind of id than the node table's, set {as_two[1]}. "
            f"If {ends.names[0]} is, set {as_two[0]}. If both are ids of that table, set {as_one}."
        )
    say(f"{path}: {' and '.join(ends.names)} are taken as one kind of id. dataset.end_types can part them.")
    return [name, name]
