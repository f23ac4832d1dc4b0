"""The given labels that held-out predictions contradict most confidently."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from farhop.runner.storage.result_file import SCORED_NODES_FILE

MOST_LISTED = 20
COLUMNS = ["node_id", "label", "prediction", "confidence"]


def doubted_labels(folders: Iterable[Path], most: int = MOST_LISTED) -> list[dict[str, Any]]:
    """From these runs' validation and test nodes. A number has no confidence, so the largest errors come first.

    A node that several runs held out gets the mean of their doubts, and one that agrees with its label has none.
    """
    import polars as pl

    tables = []
    for folder in folders:
        with suppress(OSError, pl.exceptions.PolarsError):
            rows = pl.scan_csv(folder / SCORED_NODES_FILE, infer_schema=False, glob=False)
            rows = rows.filter(pl.col("split").is_in(["valid", "test"])).select(COLUMNS)
            tables.append(rows.with_columns(pl.col("confidence").cast(pl.Float64)).collect())
    if not tables:
        return []
    label, prediction, confidence = map(pl.col, COLUMNS[1:])
    error = (label.cast(pl.Float64, strict=False) - prediction.cast(pl.Float64, strict=False)).abs()
    doubt = pl.when(label.eq_missing(prediction)).then(0).otherwise(confidence.fill_null(error))
    rows_of_all = pl.concat(tables).with_columns(doubt=doubt).sort("doubt", descending=True, maintain_order=True)
    nodes = rows_of_all.group_by("node_id", maintain_order=True).agg(pl.col(COLUMNS[1:]).first(), pl.mean("doubt"))
    nodes = nodes.filter(pl.col("doubt") > 0).sort("doubt", descending=True, maintain_order=True)
    return nodes.head(most).select(COLUMNS).to_dicts()
