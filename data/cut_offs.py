"""The cut-offs of a split by time, which users give as dates, numbers or shares of the labelled nodes."""

import re
from datetime import datetime, timedelta, timezone

import numpy as np

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# What `auto` means for a table, and for any other dataset. The years suit Pubmed.
USUAL_SHARES = {"train_from": "0%", "valid_from": "60%", "test_from": "80%"}
USUAL_YEARS = {"train_from": 2002.0, "valid_from": 2006.0, "test_from": 2007.0}


def cut_off(name: str, given: float | str, dataset: Dataset) -> float:
    """In the unit of the dataset's times."""
    times, has_dates = dataset.times("split=time"), dataset.time_unit == "days"
    if given == "auto":
        given = (USUAL_SHARES if dataset.time_unit else USUAL_YEARS)[name]
    if isinstance(given, str):
        if share := re.fullmatch(r"(\d\d?(\.\d+)?) ?%", given):
            return _at_share(float(share[1]) / 100, dataset)
        if not has_dates:
            raise FarhopError(
                f"split.{name}={given} is no number, and this dataset's times are numbers from "
                f"{np.nanmin(times):.12g} to {np.nanmax(times):.12g}. Give such a number, or a share such as 60%."
            )
        return _days(name, given)
    if (has_dates and given == 0) or (0 < given < 1 and (has_dates or np.nanmin(times) >= 1)):
        return _at_share(given, dataset)
    return _days(name, f"{given:g}") if has_dates else given


def distinct_cut_offs(dataset: Dataset) -> dict[str, float] | None:
    """The usual ones of a table, moved so that each part has a date. None if its labels have fewer than three."""
    times = dataset.times("split=time")[dataset.is_labelled()]
    if len(dates := np.unique(times[~np.isnan(times)])) < len(USUAL_SHARES):
        return None
    _, valid, test = (int(dates.searchsorted(cut_off(name, "auto", dataset))) for name in USUAL_SHARES)
    places = 0, min(max(valid, 1), max(test, 2) - 1), max(test, 2)
    return dict(zip(USUAL_SHARES, dates[list(places)].tolist(), strict=True))


def time_text(time: float, dataset: Dataset) -> str:
    if dataset.time_unit != "days":
        return f"{time:.12g}"
    return (EPOCH + timedelta(days=float(time))).strftime("%Y-%m-%dT%H:%M:%S").removesuffix("T00:00:00")


def _at_share(share: float, dataset: Dataset) -> float:
    """Nodes of one date stay together, on the later side."""
    times = dataset.times("split=time")[dataset.is_labelled()]
    if not len(times := np.sort(times[~np.isnan(times)])):
        raise FarhopError("split=time needs labelled nodes with a date, and there are none. Check dataset.time.")
    return float(times[min(round(share * len(times)), len(times) - 1)])


def _days(name: str, text: str) -> float:
    try:
        moment = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError as error:
        raise FarhopError(f"split.{name}={text} is no date. Write 2024-01-31, or a share such as 60%.") from error
    return (moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH).total_seconds() / 86400
