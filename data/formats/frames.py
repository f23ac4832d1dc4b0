"""Polars frames from Parquet, Feather, pandas and Python's own values. None of it needs Arrow's library."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.reading import extension, parsing, parts_of, read_bytes, require_room
from farhop.data.workspace import Workspace

# The column that a pandas frame's index becomes, if it has no name of its own.
INDEX = "Unnamed: index"
COLUMNAR = {".parquet": "Parquet", ".pq": "Parquet", ".feather": "Feather", ".arrow": "Feather", ".ipc": "Feather"}


def read_columnar(path: Path, workspace: Workspace) -> pl.DataFrame:
    """Folders such as year=2024 above the parts become columns."""
    kind, parts = COLUMNAR[extension(path)], parts_of(path)
    scan: Any = pl.scan_parquet if kind == "Parquet" else pl.scan_ipc
    require_room(path, sum(part.stat().st_size for part in parts), workspace)
    with parsing(path, kind):
        if parts == [path]:
            source = scan(BytesIO(read_bytes(path, workspace)))
        else:
            source = scan(parts, glob=False, hive_partitioning=True)
        cells = source.select(pl.len()).collect().item() * len(source.collect_schema())
        workspace.require_memory(16 * cells, f"Reading {path}")
        return source.collect()


def is_frame(value: Any) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or is_a(value, "pandas", "DataFrame")


def is_a(value: Any, library: str, name: str) -> bool:
    """`isinstance`, for a library that need not be installed."""
    return any(kind.__name__ == name and kind.__module__.partition(".")[0] == library for kind in type(value).mro())


def as_polars(frame: Any, argument: str) -> pl.DataFrame:
    """A pandas frame's index becomes its first columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not is_frame(frame):
        raise FarhopError(f"{argument} takes a pandas or Polars frame, not a {type(frame).__name__}.")
    columns = [(str(name), column) for name, column in frame.items()]
    if len(names := {name for name, _ in columns}) < len(columns):
        raise FarhopError(f"The frame given as {argument} has two columns of one name. Rename one.")
    levels = [
        (str(f"{INDEX}{level or ''}" if name is None else name), frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
    ]
    levels = [(name, column) for name, column in levels if name not in names]
    return pl.DataFrame([_from_pandas(name, column) for name, column in levels + columns])


def column_of(name: str, values: Iterable[Any]) -> pl.Series:
    """Values of one kind keep it. A mixture becomes text, as it would be in a file."""
    values = [_plain(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        items = column_of(name, chain.from_iterable(filter(None, values)))
        if items.dtype.is_numeric() or items.dtype == pl.Boolean:
            values = [each and [None if item is None else float(item) for item in each] for each in values]
            return pl.Series(name, values, pl.List(pl.Float64)).cast(pl.List(items.dtype))
        return pl.Series(name, [each and list(map(str, each)) for each in values], pl.List(pl.String))
    if kinds == {int, float}:
        return pl.Series(name, values, pl.Float64, strict=False)
    is_small = kinds == {int} and all(abs(value or 0) < 2**63 for value in values)
    if is_small or (len(kinds) == 1 and kinds <= {str, float, bool, date, datetime, timedelta}):
        return pl.Series(name, values)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _from_pandas(name: str, column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        values, kinds = column.to_numpy(), {"M": "M8[us]", "m": "m8[us]", "f": "f8"}
        return pl.Series(name, values.astype(kinds.get(values.dtype.kind, values.dtype)))
    values = column.to_numpy(dtype=object, na_value=None) if column.dtype != "category" else column.astype(object)
    if column.dtype.type is str:
        return pl.Series(name, values.tolist(), pl.String)
    plain = column_of(name, values)
    return plain.cast(pl.String).cast(pl.Categorical) if column.dtype == "category" else plain


def _plain(value: Any) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):  # In nanoseconds, either would become an integer.
        value = value.astype(f"{value.dtype.kind}8[us]")
    value = value.tolist() if hasattr(value, "tolist") else value
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, datetime):
        value = value.astimezone(timezone.utc) if value.tzinfo else value
        return datetime.combine(value.date(), value.time())
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return None if isinstance(value, float) and value != value else value
