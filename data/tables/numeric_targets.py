"""The label column as a number to predict, and telling such a column from one of classes."""

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.notation import GAPS
from farhop.data.progress import say
from farhop.data.tables.cells import Cells
from farhop.data.tables.kinds import kind_of
from farhop.data.tables.settings import CellSettings
from farhop.data.tables.table import Table

FEW_VALUES = 20
# Whole numbers are often codes. They count as a number beyond so many values, unless each is common.
MANY_CODES, LABELS_PER_CODE = 100, 10


def read_numbers(table: Table, name: str, settings: CellSettings) -> np.ndarray:
    """NaN for a node to predict."""
    return _cells(table, name, settings).numbers(name)


def numeric_target(table: Table, name: str, settings: CellSettings) -> np.ndarray | None:
    """None for a column of classes. Where `target_kind=auto` could have chosen otherwise, it says so."""
    if settings.target_kind == "number":
        numbers = read_numbers(table, name, settings)
        if len(np.unique(numbers[~np.isnan(numbers)])) < 2:
            raise FarhopError(f"The column {name} of {table.path} needs two different numbers. Check dataset.label.")
        return numbers
    is_list = table[name].dtype.is_nested() or settings.label_separator not in ("auto", "none")
    if settings.target_kind == "classes" or is_list:
        return None
    cells = _cells(table, name, settings)
    written = cells.table.text(name).drop_nulls()
    written = written.filter(~written.str.to_lowercase().is_in(GAPS))
    values = written.n_unique()
    if values < 3 or kind_of(cells, name) != "numbers":
        return None
    is_varied = values > max(FEW_VALUES, min(len(written) / 2, max(MANY_CODES, len(written) / LABELS_PER_CODE)))
    try:
        numbers = cells.numbers(name)
    except FarhopError as error:
        if is_varied and not written.str.contains(r"[|;\[{]").any():
            raise FarhopError(f"{error} If the labels are classes, set dataset.target_kind=classes.") from error
        return None
    if is_varied or (values > min(FEW_VALUES, len(written) / 2) and (np.nan_to_num(numbers) % 1).any()):
        say(f"The {values:,} values of {name} are taken as a number. dataset.target_kind=classes makes them classes.")
        return numbers
    if len(np.unique(numbers[~np.isnan(numbers)])) > 2:
        say(f"The values of {name} are taken as classes. dataset.target_kind=number predicts them as a number.")
    return None


def _cells(table: Table, name: str, settings: CellSettings) -> Cells:
    if settings.unlabelled:
        text, marks = table.text(name), pl.Series(settings.unlabelled)
        # -1 also marks -1.0.
        as_numbers = text.cast(pl.Float64, strict=False).is_in(marks.cast(pl.Float64, strict=False).implode())
        table = table.with_column(text.set((text.is_in(marks.implode()) | as_numbers).fill_null(False), None))
    return Cells(table, settings.decimal, are_features=False)
