"""A grid's cells: one method on one dataset, known by the words that the command swept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from farhop.data.summary import marked
from farhop.runner.config.arguments import key_of_override
from farhop.runner.report.results import Run
from farhop.runner.report.rows import Row, rows_of
from farhop.runner.select.selection import Trial

OF_THE_DATA = ("dataset", "split", "transform", "metric")


@dataclass(eq=False)
class Cell:
    """One combination's runs, or why it has none.

    Args:
        swept: Its values of the keys that differ between cells.
        searches: In a benchmark, the trials that chose its settings: one list, or one for each split.
        winners: The commands that run those settings by name.
    """

    swept: dict[str, str]
    runs: list[Run]
    error: str | None = None
    searches: list[list[Trial]] = field(default_factory=list)
    winners: list[str] = field(default_factory=list)
    has_space: bool = True

    @property
    def name(self) -> str:
        return _words(self.swept) or "the only cell"

    @cached_property
    def row(self) -> Row | None:
        return rows_of(self.runs)[0] if self.runs and not self.error else None

    def with_runs(self, runs: list[Run]) -> "Cell":
        """A benchmark's winners are one row, and may have finished before, under another budget."""
        about = {"cell": self.swept, "tuned_over": max(map(len, self.searches))} if self.searches else {}
        return replace(self, runs=[run.model_copy(update=about) for run in runs])

    def values(self, of_the_data: bool, without: str = "") -> tuple[tuple[str, str], ...]:
        """Those that choose the data, or those that choose the method. An experiment is named <dataset>/<method>."""
        values = {key: value for key, value in self.swept.items() if (key.split(".")[0] in OF_THE_DATA) == of_the_data}
        if name := self.swept.get("experiment"):
            values["experiment"] = name.rpartition("/")[0 if of_the_data else 2]
        return tuple((key, value) for key, value in values.items() if key != without)


def swept_values(jobs: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """Each job's values of the keys that differ between them, apart from the seed."""
    values = [{key_of_override(word): word.partition("=")[2].strip("'") for word in words} for words in jobs]
    keys = [key for key in dict.fromkeys(key for each in values for key in each) if key != "seed"]
    varying = [key for key in keys if len({each.get(key) for each in values}) > 1]
    return [{key: each[key] for key in varying if key in each} for each in values]


def cells_of(jobs: Sequence[tuple[Sequence[str], list[Run], str | None]]) -> list[Cell]:
    """From each job's words, runs and error. Jobs that differ by their seed alone are one cell."""
    cells: dict[tuple[tuple[str, str], ...], Cell] = {}
    for swept, (_, runs, error) in zip(swept_values([job[0] for job in jobs]), jobs, strict=True):
        cell = cells.setdefault(tuple(swept.items()), Cell(swept, []))
        cell.runs, cell.error = cell.runs + runs, cell.error or error
    return list(cells.values())


def grouped(cells: Iterable[Cell], of_the_data: bool, without: str = "") -> dict[str, list[Cell]]:
    """By their data or by their method, under a label. The key `without` is left out of both."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.values(of_the_data, without)].append(cell)
    labelled: dict[str, list[Cell]] = {}
    for values, group in groups.items():
        label = _label(dict(values), next((cell.runs[0] for cell in group if cell.runs), None), of_the_data)
        labelled[_words(dict(values)) if label in labelled else label] = group
    return labelled


def _label(values: dict[str, str], run: Run | None, of_the_data: bool) -> str:
    if of_the_data:
        name = values.pop("dataset", "") or values.pop("experiment", "")
        return f"{marked(run.dataset, run.generated) if run else name} {_words(values)}".strip()
    model, tricks = values.pop("model", ""), values.pop("trick", "none").strip("[]").replace(" ", "").split(",")
    parts = [run.model, *run.tricks] if run else [model, *(trick for trick in tricks if trick != "none")]
    return f"{values.pop('experiment', '') or '+'.join(parts)} {_words(values)}".strip()


def _words(values: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())
