"""A grid's cells: one method on one dataset, known by the words that the command swept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from farhop.data.summary import marked
from farhop.runner.config.arguments import key_of_override
from farhop.runner.report.names import Names, plain_label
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
        return plain_label([], self.swept) or "the only cell"

    @cached_property
    def row(self) -> Row | None:
        return rows_of(self.runs)[0] if self.runs and not self.error else None

    def with_runs(self, runs: list[Run]) -> "Cell":
        """A benchmark's winners are one row, and may have finished before, under another budget."""
        about = {"cell": self.swept, "tuned_over": max(map(len, self.searches))} if self.searches else {}
        return replace(self, runs=[run.model_copy(update=about) for run in runs])

    def values(self, of_the_data: bool, without: str = "") -> tuple[tuple[str, str], ...]:
        """Those that choose the data, or those that choose the method. An experiment is named <dataset>/<method>."""
        values = {key: value for key, value in self.swept.items() if is_of_the_data(key) == of_the_data}
        if name := self.swept.get("experiment"):
            values["experiment"] = name.rpartition("/")[0 if of_the_data else 2]
        return tuple((key, value) for key, value in values.items() if key != without)


def is_of_the_data(key: str) -> bool:
    return key.split(".")[0] in OF_THE_DATA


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


def grouped(
    cells: Iterable[Cell], of_the_data: bool, without: str = "", names: Names | None = None
) -> dict[str, list[Cell]]:
    """By their data or by their method, under a label and in the wanted order. The key `without` is left out."""
    groups, names = defaultdict(list), names or Names()
    for cell in cells:
        groups[cell.values(of_the_data, without)].append(cell)
    labelled: dict[str, list[Cell]] = {}
    places = {}
    for swept, group in groups.items():
        run, values = next((cell.runs[0] for cell in group if cell.runs), None), dict(swept)
        if of_the_data:
            typed = values.pop("dataset", "") or values.pop("experiment", "")
            parts = [run.dataset if run else typed]
            label = f"{marked(names(parts[0]), bool(run and run.generated))} {names.settings(values)}".strip()
        else:
            label = names.method(parts := _method(values, run, without), values)
        label = plain_label([], dict(swept)) if label in labelled else label
        labelled[label], places[label] = group, names.place(label, parts, values)
    return {label: labelled[label] for label in sorted(places, key=places.__getitem__)}


def labels_of(cells: Iterable[Cell], of_the_data: bool, without: str, names: Names) -> dict[Cell, str]:
    return {cell: label for label, group in grouped(cells, of_the_data, without, names).items() for cell in group}


def _method(values: dict[str, str], run: Run | None, without: str) -> list[str]:
    """Takes its name out of `values`. A swept model goes by its file's name, since variants may share their own."""
    model, typed = values.pop("model", run.model if run else ""), values.pop("trick", "none")
    tricks = run.tricks if run else [each for each in typed.strip("[]").replace(" ", "").split(",") if each != "none"]
    # A search's winner goes by its method.
    if (experiment := values.pop("experiment", "")) not in ("", "_".join(["best", model, *tricks])):
        return [experiment]
    return [model] * (without not in ("model", "experiment")) + tricks * (without not in ("trick", "experiment"))
