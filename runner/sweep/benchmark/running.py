"""A benchmark: a tuning for each cell, one trial of each at a time, and at last the winners on fresh seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.arguments import key_of_override, quoted
from farhop.runner.config.deciding import DECIDING, chosen_tricks
from farhop.runner.config.invocation import TRIAL
from farhop.runner.config.settings import BenchmarkSettings
from farhop.runner.config.validation import checked
from farhop.runner.report.cells import counted
from farhop.runner.report.comparisons import UNDRAWN_SPLITS
from farhop.runner.report.grid_cells import swept_values
from farhop.runner.select.selection import Budget, Trial, select
from farhop.runner.storage.journal import Method
from farhop.runner.sweep.benchmark.record import RANDOM_TRIALS, CellRecord, Record
from farhop.runner.sweep.multirun import Multirun, folders_of
from farhop.runner.sweep.search.space import Space
from farhop.runner.sweep.search.tuning import MOST_FAILURES_IN_A_ROW, Tuning
from farhop.runner.sweep.search.winner import file_name, write_winner

FIRST_SEARCH_SEED = 1000
# The same for all cells, or they would not compare.
NOT_SWEPT = ("seed", "runs", "task", "benchmark", "output")


class CellTuning(Tuning):
    """A cell fails if its defaults do."""

    def propose(self) -> Trial | None:
        return None if self.trials and self.trials[0].error else super().propose()


@dataclass(eq=False)
class Entrant:
    """One cell on its way. `tunings` are by the seeds that their winners will run on."""

    swept: dict[str, str]
    space: Space
    tunings: dict[Sequence[int], Tuning] = field(default_factory=dict)

    @property
    def name(self) -> str:
        job = self.space.sample
        parts = [job.hydra.runtime.choices["model"], *chosen_tricks({"trick": job.trick})]
        parts += [f"{key}-{value}" for key, value in self.swept.items() if key not in ("dataset", "model", "trick")]
        return file_name("_".join(parts))[:150]


class Benchmark:
    """Runs task=benchmark, and leaves a record from which the multirun's report is made."""

    def __init__(self, multirun: Multirun) -> None:
        self._multirun = multirun
        combinations = [words for batch in multirun.batches() for words in batch]
        swept = swept_values(combinations)
        if len(set(map(str, swept))) < len(swept) or any(key.split(".")[0] in NOT_SWEPT for key in swept[0]):
            raise FarhopError(
                f"A benchmark has one value for each of {', '.join(NOT_SWEPT)}, and lists no value twice."
            )
        first = multirun.compose(combinations[0])
        self._settings = checked(BenchmarkSettings, dict(first.benchmark), "benchmark")
        if not all(type(number) is int and number >= least for number, least in [(first.seed, 0), (first.runs, 1)]):
            raise FarhopError("seed is a whole number from 0, and runs one from 1.")
        self._seeds, self._output = range(first.seed, first.seed + first.runs), Path(str(first.output)).expanduser()
        self._first_search_seed, self._is_dry = max(FIRST_SEARCH_SEED, self._seeds.stop), first.dry_run is True
        self._fixed = [word.lstrip("+") for word in combinations[0] if _is_fixed(key_of_override(word), swept[0])]
        self._entrants = [
            Entrant(values, self._space(words)) for values, words in zip(swept, combinations, strict=True)
        ]

    def run(self) -> None:
        for owner in sorted({owner for entrant in self._entrants for owner in entrant.space.missing}):
            say(f"Warning: {owner} has no search space, so it keeps its defaults. Give it space/{owner}.yaml.")
        if self._is_dry:
            return print(self._work())
        say(self._work())
        for entrant in self._entrants:
            entrant.tunings = {self._seeds: self._tuning(entrant)}
        if self._settings.tune == "each_split":
            # The defaults' runs show how the datasets are split.
            select(probes := [self._tuning(entrant, trials=1) for entrant in self._entrants], self._evaluate)
            for entrant, probe in zip(self._entrants, probes, strict=True):
                entrant.tunings = self._for_each_split(entrant, probe.first_result) or entrant.tunings
        select([tuning for entrant in self._entrants for tuning in entrant.tunings.values()], self._evaluate)
        return Record(
            cells=self._finals(),
            settings=self._settings,
            seeds=list(self._seeds),
            first_search_seed=self._first_search_seed,
            fixed=self._fixed,
        ).write(self._multirun.folder)

    def _space(self, typed: list[str]) -> Space:
        words = [word for word in typed if key_of_override(word).split(".")[0] not in (*NOT_SWEPT, "dry_run")]
        # A typed value comes later, and so wins.
        untuned = [] if self._settings.head_start else ["~tuned", "auto.tries=1"]
        return Space(self._multirun, self._multirun.parse([*untuned, *words, "task=train"]), uses_ready=True)

    def _work(self) -> str:
        settings, cells, runs = self._settings, len(self._entrants), len(self._seeds)
        searched = sum(bool(entrant.space.sweeps) for entrant in self._entrants)
        searches = runs if settings.tune == "each_split" else 1
        each = "a search for each split: up to" if searches > 1 else "one search each:"
        trials = (searched * settings.most_trials + cells - searched) * searches * settings.search_runs
        budget = f"{searched * searches * settings.seconds:,g} seconds" if settings.seconds else counted(trials, "run")
        winners = counted(cells * runs, "run")
        return f"{counted(cells, 'cell')}, with {each} {budget} of search, then {winners} of winners."

    def _tuning(self, entrant: Entrant, split: int | None = None, trials: int | None = None) -> Tuning:
        """Its trials lie under multirun/, which reports leave out."""
        settings, output = self._settings, self._output / "multirun" / "trials"
        words = [*entrant.space.fixed, f"seed={self._first_search_seed}", f"runs={settings.search_runs}"]
        words += [f"hydra.job.name={TRIAL}", "predictions=false", f"output={quoted(output)}"]
        words += [] if split is None else [f"split.seed={split}"]
        # Failures take no time, so they would never use up a budget of seconds.
        failures = MOST_FAILURES_IN_A_ROW if settings.seconds else math.inf
        budget = Budget(trials or settings.most_trials, settings.seconds or math.inf, failures)
        folder = self._output / "benchmark" / "searches"
        sizes = settings.search_runs, RANDOM_TRIALS
        return CellTuning(words, entrant.space, budget, folder, output, *sizes, "auto" if settings.halving else None)

    def _for_each_split(self, entrant: Entrant, result: dict[str, Any]) -> dict[Sequence[int], Tuning]:
        """Empty if all seeds have one split."""
        if not result or result["protocol"]["split"] in UNDRAWN_SPLITS or result["settings"]["split.seed"] is not None:
            return {}
        count = result["fixed_splits"] if result["protocol"]["split"] == "fixed" else self._seeds.stop
        return {
            self._seeds[start::count]: self._tuning(entrant, seed % count)
            for start, seed in enumerate(self._seeds[:count])
        }

    def _evaluate(self, batch: list[tuple[Tuning, Trial]]) -> None:
        # A tuning that has no trial in this round is over, unless the round is the probes'.
        going = list(dict.fromkeys(tuning for tuning, _ in batch))
        waiting = [each for entrant in self._entrants for each in entrant.tunings.values() if not each.trials]
        winners = len(self._entrants) * len(self._seeds)
        self._multirun.progress.expect(sum(tuning.runs_left for tuning in going + waiting) + winners)
        jobs = self._multirun.complete([tuning.words_of(trial) for tuning, trial in batch])
        for (tuning, trial), job in zip(batch, jobs, strict=True):
            tuning.take(trial, job)

    def _finals(self) -> list[CellRecord]:
        records: list[CellRecord] = []
        batch: list[list[str]] = []
        for entrant in self._entrants:
            error = next(filter(None, (tuning.trials[0].error for tuning in entrant.tunings.values())), None)
            record = CellRecord(swept=entrant.swept, error=error, has_space=not entrant.space.missing)
            record.was_tuned = any(each.first_result.get("tuned_over", 1) != 1 for each in entrant.tunings.values())
            self._multirun.methods.append(method := Method(runs=[], ranges=entrant.space.sweeps))
            is_by_split = len(entrant.tunings) > 1
            for seeds, tuning in () if error else entrant.tunings.items():
                words = [*entrant.space.fixed, *tuning.ranked[0].words, f"output={quoted(self._output)}"]
                words.append(f"report.tuned_over={len(tuning.trials)}")
                together = [[seed] for seed in seeds] if is_by_split else [seeds]
                record.jobs += [self._multirun.launched + len(batch) + index for index in range(len(together))]
                batch += (own := [[*words, f"seed={each[0]}", f"runs={len(each)}"] for each in together])
                record.searches.append(tuning.trials)
                name = f"best_{entrant.name}" + (f"_seed{seeds[0]}" if is_by_split else "")
                summary = f"The best of a benchmark's {counted(len(tuning.trials), 'trial')} on validation"
                path, command = write_winner(self._multirun.compose(own[0]), name, summary, self._output / "benchmark")
                record.winners.append(command)
                method.winners.append(path)
            records.append(record)
        self._multirun.progress.expect(sum(not record.error for record in records) * len(self._seeds))
        self._multirun.progress.of_winners = True
        jobs = {job["number"]: job for job in self._multirun.complete(batch)}
        for record, method in zip(records, self._multirun.methods, strict=True):
            method.runs = folders_of([jobs[number] for number in record.jobs])
        return records


def _is_fixed(key: str, swept: dict[str, str]) -> bool:
    """Whether the protocol lists this typed setting. The table names the datasets and methods."""
    is_named = key in ("dataset", "model", "trick", *swept) or key.endswith(catalog.ADDRESS_KEYS)
    return key.split(".")[0] in (*DECIDING, "auto", "experiment", "tuned") and not is_named
