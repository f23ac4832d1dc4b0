"""The check on the graph that was built. A file in another shape than it was taken for seldom fails to parse."""

import numpy as np

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.tables.edges import known_cells
from farhop.data.tables.ends import EndColumns
from farhop.data.tables.files import Grid, RowFile
from farhop.data.tables.nodes import NodeIndex
from farhop.data.tables.table import FEWEST_ROWS_TO_JUDGE

GO_ON = "If the graph is as you mean it, set dataset.check_graph to false."


def other_shape(file: RowFile, nodes: NodeIndex) -> str:
    """What the file looks like, and the setting that reads it so. Nothing if that is a list of edges."""
    rows, count = [[cell for cell in row.cells if cell] for row in file.head], len(nodes.ids)
    if count > 5 and len(rows) > 2 and len(file.head[-1].cells) in (count, count + 1):
        return "It looks like a square matrix with a row and a column for each node. Set dataset.edge_format=matrix."
    known = known_cells(file, nodes)
    if not isinstance(file, Grid) or sum(cell in known for row in rows for cell in row) < 0.9 * sum(map(len, rows)):
        return ""
    if len(set(map(len, rows))) > 2:
        return "It looks like an adjacency list: a node and then its neighbours. Set dataset.edge_format=adjlist."
    if len(rows) <= 3 and len(rows[-1]) > FEWEST_ROWS_TO_JUDGE:
        return "It looks like a row of sources above a row of targets. Transpose it, or save the array as .npy."
    return ""


def check_cells_used(ends: EndColumns, shape: str, used: int) -> None:
    """For ends that neither a setting nor a header named. `used` counts the further columns that settings name."""
    table = ends.table
    filled = sum(table[name].count() for name in table.names)
    if shape or (not table.has_header and filled > 2 * (2 + used) * table.height):
        what = shape or f"Its rows have {len(table.names):,} cells. If those are the ends, name them by number."
        raise FarhopError(
            f"{table.path} does not seem to be a list of edges: {1 - 2 * table.height / filled:.0%} of its cells "
            f"would go unused. {ends.taken} {what} {GO_ON}"
        )


def check_unknown_ends(ends: EndColumns, policy: str) -> None:
    """Adding or dropping nodes would hide that the ends were misread."""
    if len(ends.nodes.index.ids) >= FEWEST_ROWS_TO_JUDGE and (remedy := ends.other_reading()):
        raise FarhopError(
            f"dataset.unknown_nodes is {policy}, but no node seems to be missing. {ends.taken} {remedy} {GO_ON}"
        )


def check_connected(dataset: Dataset, pairs: np.ndarray, explanation: str) -> None:
    is_connected, is_loop = np.zeros(dataset.graph.num_nodes, bool), pairs[:, 0] == pairs[:, 1]
    is_connected[(pairs[~is_loop] if is_loop.any() else pairs).ravel()] = True
    labelled = is_connected[dataset.is_labelled()]
    if len(labelled) >= FEWEST_ROWS_TO_JUDGE and 2 * (isolated := np.count_nonzero(~labelled)) > len(labelled):
        raise FarhopError(
            f"{isolated:,} of the {len(labelled):,} labelled nodes would have no edge. {explanation} {GO_ON}"
        )
