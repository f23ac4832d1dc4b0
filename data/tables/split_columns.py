"""The split that a node table states: one column of names, or a column of flags for each part."""

import numpy as np
import polars as pl

from farhop.data.dataset import SPLITS
from farhop.data.errors import FarhopError
from farhop.data.formats.notation import GAPS, tidy
from farhop.data.splits import WORDS, with_validation
from farhop.data.tables.cells import Cells
from farhop.data.tables.table import Table, first_true

SPLIT_NAMES = ("split", "set", "subset", "partition")
IN_NO_SPLIT = ["predict", "unlabelled", "unlabeled", "unused", *GAPS]
DRAW = "dataset.split_column=none draws a split instead."


def split_columns(table: Table, given: str | None) -> list[str]:
    if given not in (None, "none"):
        return [table.require(str(given), "dataset.split_column")]
    named = [
        name
        for name in table.among(SPLIT_NAMES)
        if table[name].dtype == pl.String and tidy(table[name].unique()).is_in(WORDS["train"]).any()
    ]
    return named[:1] or table.among(f"{word}_mask" for words in WORDS.values() for word in words)


def stated_split(table: Table, names: list[str], labels: np.ndarray) -> dict[str, np.ndarray]:
    masks = _masks(table, names) if table.keys[names[0]].endswith("_mask") else _named(table, names[0])
    if (row := first_true(np.sum(list(masks.values()), axis=0) > 1)) is not None:
        parts = " and ".join(part for part, mask in masks.items() if mask[row])
        raise table.mistake(row, f"the node is in two splits, {parts}. Keep one; {DRAW}")
    unlabelled = np.isnan(labels) if labels.dtype.kind == "f" else labels.reshape(len(labels), -1)[:, 0] < 0
    for part, mask in masks.items():
        cause = f"the node is in the {part} split but has no label. A node to predict is in no split; {DRAW}"
        table.refuse(mask & unlabelled, cause)
    split = {part: np.flatnonzero(masks[part]) for part in SPLITS}
    for part in ("train", "test"):
        if not len(split[part]):
            raise FarhopError(f"{table.path} puts no node in the {part} split ({', '.join(names)}). {DRAW}")
    return with_validation(split, str(table.path))


def _masks(table: Table, names: list[str]) -> dict[str, np.ndarray]:
    masks = {part: np.zeros(table.height, bool) for part in SPLITS}
    for part, words in WORDS.items():
        for name in set(names) & set(table.among(f"{word}_mask" for word in words)):
            flags = np.nan_to_num(Cells(table, "plain").numbers(name))
            table.refuse_cells(name, (flags != 0) & (flags != 1), "is neither true nor false.")
            masks[part] |= flags == 1
    return masks


def _named(table: Table, name: str) -> dict[str, np.ndarray]:
    words = tidy(table.text(name)).str.extract_all(r"\w+").to_frame("word").with_row_index("row")
    words = words.explode("word").drop_nulls()
    known = [*IN_NO_SPLIT, *(word for each in WORDS.values() for word in each)]
    if (stray := first_true(~words["word"].is_in(known))) is not None:
        raise table.cell_mistake(name, words["row"][stray], f"is not train, valid, test or empty. {DRAW}")
    masks = {part: np.zeros(table.height, bool) for part in SPLITS}
    for part, mask in masks.items():
        mask[words["row"].filter(words["word"].is_in(WORDS[part])).to_numpy()] = True
    return masks
