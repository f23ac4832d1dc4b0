"""Whether a table's edges have a direction, where neither a setting nor the file's format says."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from farhop.data.graph import Graph
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE

# Tools write source and target for undirected graphs too.
END_OF_A_FLOW = re.compile(
    r"(?<![a-z])(from|to|src|dst|dest|destination|origin|orig|head|tail|parent|child|citing|cited|sender|receiver"
    r"|recipient|buyer|seller|lender|borrower|debtor|creditor|(pay|call|follow|trust|employ|rat|referr?)(er|ee|ed|or))"
    r"(id|node)?(?![a-z])"
)


def are_named_like_a_flow(names: Sequence[str]) -> bool:
    return all(END_OF_A_FLOW.search(re.sub(r"([a-z])([A-Z])", r"\1_\2", name).lower()) for name in names)


def seem_directed(pairs: np.ndarray, ids: pl.Series, is_likely: bool) -> bool:
    """Some edges lack their reverse, and not because each is listed once. Unless it `is_likely`, many must have it."""
    graph, by_length = Graph(pairs, len(ids)), pl.DataFrame([ids.str.len_bytes().alias("length"), ids.alias("id")])
    orders = ids.rank("ordinal"), by_length.select(pl.arg_sort_by("length", "id").arg_sort()).to_series()
    if graph.follows() or any(graph.follows(each.to_numpy().astype(np.int64)) for each in orders):
        return False
    keys = (pl.Series(each[:, 0].astype(np.int64) << 32 | each[:, 1]) for each in (pairs, np.sort(pairs, axis=1)))
    if not is_likely:
        arcs, links = (each.n_unique() for each in keys)
        is_likely = arcs - links >= max(FEWEST_ROWS_TO_JUDGE, links / 10)
    return is_likely and graph.has_one_way_edges
