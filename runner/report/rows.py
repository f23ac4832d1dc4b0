"""Grouping runs into rows, and the command that repeats each."""

import json
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median_low
from typing import Any

import numpy as np

from farhop.runner.config.arguments import key_of_override
from farhop.runner.core.metrics import Metric, stored_metric
from farhop.runner.report.comparisons import Comparison, compare
from farhop.runner.report.names import Names, plain_label
from farhop.runner.report.results import Run


@dataclass(eq=False)
class Row:
    """One configuration's runs, and what the report has found out about them.

    Args:
        runs: By ascending seed.
        left_out: The earlier runs of those seeds, from other folders.
        shown: The keys of the settings that tell it from the other rows.
        published: A test score as a fraction, and its source.
    """

    runs: dict[int, Run]
    left_out: list[Run] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    published: tuple[float, str] | None = None
    names: Names = field(default_factory=Names)

    @cached_property
    def first(self) -> Run:
        return next(iter(self.runs.values()))

    @cached_property
    def settings(self) -> dict[str, Any]:
        run = self.first
        return run.settings | {"device": run.device.partition(":")[0], "processes": run.processes}

    @cached_property
    def typed(self) -> dict[str, str]:
        return {key_of_override(word): word.partition("=")[2] for word in self.first.command or ()}

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What `key=value` can say about it."""
        run = self.first
        return self.settings | {
            "dataset": run.dataset,
            "model": run.model,
            "trick": sorted(run.tricks),
            "transform": sorted(filter(None, run.settings.get("transform", "").split("+"))),
            "split": run.protocol.get("split"),
            "metric": run.metric.name,
            "experiment": self.typed.get("experiment"),
            "configuration": run.configuration,
            "results_version": run.results_version,
            "train_nodes": run.split.get("train"),
        }

    @property
    def notes(self) -> list[str]:
        """What a reader must know of where its seeds came from."""
        notes, by_code = [], defaultdict(list)
        for seed, run in self.runs.items():
            by_code[(run.code or {}).get("farhop")].append(seed)
        if len(by_code) > 1:
            parts = (f"{seeds_text(seeds)} by {(code or 'an unrecorded one')[:20]}" for code, seeds in by_code.items())
            notes.append(f"Its seeds were made by different versions of farhop's code: {'; '.join(parts)}.")
        if self.left_out:
            pairs = [(run, self.runs[run.seed]) for run in self.left_out]
            differ = any((old.valid, old.test) != (new.valid, new.test) for old, new in pairs)
            seeds, places = [run.seed for run in self.left_out], {str(run.folder.parent) for run in self.left_out}
            notes.append(
                f"Only the latest run of each seed counts. The earlier runs with seed {seeds_text(seeds)} "
                f"in {', '.join(sorted(places))} are left out, and have {'other' if differ else 'the same'} scores."
            )
        return notes

    @property
    def tried(self) -> int:
        """The settings that were compared on validation to arrive at a run, as far as that is known."""
        return max(run.tried * (run.tuned_over or 1) for run in self.runs.values())

    @property
    def has_uncounted_tuning(self) -> bool:
        return any(run.tuned_over is None for run in self.runs.values())

    def baseline(self, name: str, part: str = "test") -> float | None:
        """The mean score of the `constant` answer or of the MLP `without_edges`, if every run has recorded it."""
        scores = [getattr(each, part) for each in (getattr(run, name) for run in self.runs.values()) if each]
        return fmean(scores) if len(scores) == len(self.runs) else None

    @cached_property
    def further(self) -> dict[str, tuple[Metric, list[float]]]:
        """The test scores under each further metric that every run has, by the heading of their column."""
        columns, runs = {}, self.runs.values()
        for name, scores in self.first.metrics.items():
            if name != self.first.metric.name and all(name in run.metrics for run in runs):
                metric = stored_metric(name, scores.higher_is_better)
                columns[f"{name} {metric.unit}".rstrip() + " (test)"] = metric, [run.metrics[name].test for run in runs]
        return columns

    def values(self, name: str) -> list[float]:
        return [getattr(run, name) for run in self.runs.values()]

    def mean(self, name: str) -> float:
        return fmean(self.values(name))

    @property
    def seconds(self) -> float:
        """Of a typical run. The first may also have compiled kernels."""
        return median_low(self.values("seconds"))

    def against(self, other: "Row") -> Comparison:
        """Within one setup, a seed decides the split too."""
        return compare([(run, other.runs[seed]) for seed, run in self.runs.items() if seed in other.runs])

    @property
    def tricks(self) -> str:
        return "+".join(self.first.tricks) or "none"

    @property
    def parts(self) -> list[str]:
        return [self.first.model, *self.first.tricks]

    @property
    def shown_values(self) -> dict[str, str]:
        return {key: value_text(self.facts[key]) for key in self.shown}

    @property
    def differences(self) -> str:
        return plain_label([], self.shown_values)

    @property
    def label(self) -> str:
        return self.names.method(self.parts, self.shown_values)

    @property
    def command(self) -> str:
        """For a POSIX shell. A run that recorded no command is repeated from its own config."""
        if len({run.configuration for run in self.runs.values()}) > 1:
            return "; ".join(Row({seed: run}).command for seed, run in self.runs.items())
        seeds, words = list(self.runs), self.first.command
        if words is None:
            words = [f"--config-path={self.first.folder.resolve()}"]
        program = ["farhop"]
        if self.first.processes > 1:
            program = ["torchrun", "--standalone", f"--nproc-per-node={self.first.processes}", "-m", "farhop.runner"]
        if are_consecutive(seeds):
            return shlex.join([*program, *words, f"seed={seeds[0]}", f"runs={len(seeds)}"])
        if self.first.processes > 1:
            return "; ".join(shlex.join([*program, *words, f"seed={seed}", "runs=1"]) for seed in seeds)
        return shlex.join([*program, "-m", *words, f"seed={','.join(map(str, seeds))}", "runs=1"])


def rows_of(runs: list[Run]) -> list[Row]:
    """In the order of their first runs. Of two copies of one run, the later counts."""
    by_configuration, rows = defaultdict(list), []
    for run in runs:
        by_configuration[run.configuration if run.cell is None else str(run.cell)].append(run)
    for copies in by_configuration.values():
        latest = {run.seed: run for run in copies}
        rows.append(Row(dict(sorted(latest.items())), [run for run in copies if run.folder != latest[run.seed].folder]))
    return rows


def deviation(scores: Sequence[float]) -> float | None:
    return float(np.std(scores, ddof=1)) if len(scores) > 1 else None


def score_text(scores: Sequence[float], metric: Metric) -> str:
    mean, spread = float(np.mean(scores)), deviation(scores)
    return " ± ".join(f"{metric.shown(each):.{metric.decimals(mean)}f}" for each in (mean, spread) if each is not None)


def seeds_text(seeds: list[int]) -> str:
    seeds = sorted(set(seeds))
    return f"{seeds[0]}-{seeds[-1]}" if seeds[1:] and are_consecutive(seeds) else ",".join(map(str, seeds))


def are_consecutive(seeds: list[int]) -> bool:
    return seeds[-1] - seeds[0] == len(seeds) - 1


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
