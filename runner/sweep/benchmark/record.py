"""What a finished benchmark leaves for its report: the cells, every trial, and the protocol in words."""

from pathlib import Path

from pydantic import BaseModel

from farhop.runner.config.settings import BenchmarkSettings
from farhop.runner.process.files import locked, replacing, write_json
from farhop.runner.report.cells import counted
from farhop.runner.report.comparisons import UNDRAWN_SPLITS
from farhop.runner.report.grid_cells import Cell, grouped
from farhop.runner.report.results import Run
from farhop.runner.report.rows import seeds_text
from farhop.runner.report.sheets import csv_of
from farhop.runner.select.selection import Trial
from farhop.runner.sweep.jobs import BENCHMARK_FILE, Job

RANDOM_TRIALS = 8
HALVING = (
    "Poor trials were stopped by successive halving, with one rule for all methods. Each trial but the first paused "
    "after 1/8 and after 3/8 of its own epochs, the second time in its second stage if it had one. Each time the "
    "leader went on, and so did the third with the best validation score after adding the gain of their later half "
    "again. A stopped trial counted towards the budget."
)


class CellRecord(BaseModel):
    """`jobs` are the numbers of those that ran its winners. `was_tuned`: it began from an experiment, say."""

    swept: dict[str, str]
    error: str | None
    has_space: bool
    was_tuned: bool = False
    jobs: list[int] = []
    searches: list[list[Trial]] = []
    winners: list[str] = []


class Record(BaseModel):
    """benchmark.json, in the multirun's folder. Only the command that wrote it reads it."""

    cells: list[CellRecord]
    settings: BenchmarkSettings
    seeds: list[int]
    first_search_seed: int
    fixed: list[str]

    def write(self, sweep: Path) -> None:
        write_json(sweep / BENCHMARK_FILE, self.model_dump())

    def cells_with(self, jobs: list[Job]) -> list[Cell]:
        by_number, cells = {job["number"]: job for job in jobs}, []
        for each in self.cells:
            own = [by_number[number] for number in each.jobs]
            runs = [Run.of(run, Path(job["output"])) for job in own for run in job["results"]]
            error = each.error or next((job["error"] for job in own if job["error"]), None)
            cells.append(Cell(each.swept, [], error, each.searches, each.winners, each.has_space).with_runs(runs))
        return cells

    def protocol(self, cells: list[Cell]) -> str:
        settings, start = self.settings, self.first_search_seed
        limits = [counted(settings.most_trials, "trial")] if settings.trials or not settings.seconds else []
        limits += [f"{settings.seconds:,g} seconds of training"] if settings.seconds else []
        most = max((len(trials) for cell in cells for trials in cell.searches), default=1)
        drawn = f"the next {min(most - 1, RANDOM_TRIALS)} came at random from its search space"
        later = ", and Optuna's TPE drew those after them" * (most > 1 + RANDOM_TRIALS)
        sentences = [
            f"Each method was tuned on each dataset with the same budget: {' or '.join(limits)}"
            f"{', whichever ended first' * (len(limits) > 1)}.",
            f"The first trial had the method's defaults{f'; {drawn}' * (most > 1)}{later}.",
            *([f"These settings were fixed in every trial: {' '.join(self.fixed)}."] * bool(self.fixed)),
            "Settings that had been tuned for a dataset were allowed, and so were a model's own candidates."
            if settings.head_start
            else "Some methods began from settings that had been tuned before."
            if any(cell.was_tuned for cell in self.cells)
            else "No method began from settings that had been tuned for a dataset.",
            f"A trial was scored on validation alone, with {_seeds([*range(start, start + settings.search_runs)])}.",
            *([HALVING] * any(trial.pruned for cell in cells for trials in cell.searches for trial in trials)),
            f"The best trial was then trained afresh with {_seeds(self.seeds)}, and its test scores are reported.",
        ]
        ways: dict[str, list[str]] = {}
        for dataset, group in grouped(cells, of_the_data=True).items():
            if cell := next((cell for cell in group if cell.row), None):
                ways.setdefault(self._splits_text(cell), []).append(dataset)
        sentences += [f"On {', '.join(datasets)}, {way}." for way, datasets in ways.items()]
        methods = grouped(cells, of_the_data=False).items()
        if bare := [method for method, group in methods if not group[0].has_space]:
            sentences.append(f"A model or trick without a search space kept its defaults in {', '.join(bare)}.")
        if failed := sum(bool(trial.error) for cell in cells for trials in cell.searches for trial in trials):
            sentences.append(f"{counted(failed, 'trial')} failed, and counted towards the budget.")
        return " ".join(sentences)

    def _splits_text(self, cell: Cell) -> str:
        kind, settings = cell.runs[0].protocol["split"], cell.runs[0].settings
        if kind in UNDRAWN_SPLITS or settings.get("split.seed") is not None:
            return f"all seeds share one {kind.replace('_', '-')} split"
        splits = "the seeds take the published splits in turn" if kind == "fixed" else "each seed draws a split"
        if self.settings.tune == "each_split":
            return f"{splits}, and each split was tuned on its own"
        return f"{splits}, and one search served all of them, so some of its validation nodes are others' test nodes"


def _seeds(seeds: list[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {seeds_text(seeds)}"


def read_record(sweep: Path) -> Record | None:
    path = sweep / BENCHMARK_FILE
    return Record.model_validate_json(path.read_bytes()) if path.exists() else None


def write_trials(cells: list[Cell], output: Path) -> None:
    """Every trial's settings, validation score and cost. It has no test score."""
    records = [
        {"dataset": dataset, "model": row.first.model, "tricks": row.tricks, "metric": row.first.metric.name}
        | {"swept": " ".join(f"{key}={value}" for key, value in cell.values(False) if "." in key), "search": search}
        | {"trial": number, "valid": trial.valid, "seconds": trial.seconds, "settings": " ".join(trial.words)}
        | {"stopped_early": trial.pruned}
        for dataset, group in grouped(cells, of_the_data=True).items()
        for cell in group
        if (row := cell.row)
        for search, trials in enumerate(cell.searches)
        for number, trial in enumerate(trials)
    ]
    if records:
        with locked(output / "benchmark"), replacing(output / "benchmark" / "trials.csv") as partial:
            partial.write_text(csv_of(records), encoding="utf-8")
