"""The record that OGB's leaderboard asks for, of each method that a study ran on one of its graphs."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from farhop.runner.export.study import Study
from farhop.runner.report.rows import value_text
from farhop.runner.reproduction.official import official_of
from farhop.runner.reproduction.record import FORMAT, submission
from farhop.runner.reproduction.reference import MeanScore
from farhop.runner.storage.result_file import Result

SEEDS = defaultdict(lambda: 10, {"ogbn-papers100M": 3})


def records_of(study: Study) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of a method's rows, those with the seeds that OGB asks for, or else the most, compete on validation."""
    rows: dict[tuple[str, ...], list[list[Result]]] = defaultdict(list)
    ranges: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for method in (method for command in study.commands for method in command.methods):
        runs = [study.results[run] for run in method.runs if run in study.results]
        if runs and runs[0]["task"] == "train" and runs[0]["dataset"].startswith("ogbn-"):
            rows[key := (runs[0]["setup"], runs[0]["metric"], runs[0]["model"], *runs[0]["tricks"])].append(runs)
            ranges[key] += method.ranges
    for key, candidates in rows.items():
        first = (runs := max(candidates, key=_standing))[0]
        form = submission(first, {part: MeanScore.of([run[part] for run in runs]) for part in ("valid", "test")})
        form["tuned_hyperparameters"] = ", ".join(_starred(ranges[key], first["settings"]))
        seeds = [{field: run[field] for field in ("seed", "valid", "test")} for run in runs]
        about = {"runs": seeds, "versions": first["versions"], "cautions": [*_cautions(runs)]}
        yield first["configuration"], {"format": FORMAT, "submission": form, **about}


def _standing(runs: list[Result]) -> tuple[int, float]:
    merit = fmean(run["valid"] for run in runs) * (1 if runs[0]["higher_is_better"] else -1)
    return min(len(runs), SEEDS[runs[0]["dataset"]]), merit


def _starred(ranges: list[str], settings: dict[str, Any]) -> Iterator[str]:
    """As the form has them: `train.lr: [0.001*, 0.01]`. An interval is followed by the value from it."""
    tried: dict[str, list[Any]] = defaultdict(list)
    for sweep in OverridesParser.create().parse_overrides([word for word in ranges if "glob(" not in word]):
        is_listed = not sweep.is_interval_sweep()
        tried[sweep.key_or_group] += sweep.sweep_iterator() if is_listed else [str(sweep.input_line).partition("=")[2]]
    for key in filter(settings.__contains__, tried):
        values = [*tried[key], settings[key]]
        texts = (value_text(getattr(value, "text", value)) + "*" * (value == settings[key]) for value in values)
        yield f"{key}: [{', '.join(dict.fromkeys(texts))}]"


def _cautions(runs: list[Result]) -> Iterator[str]:
    first, seeds = runs[0], [run["seed"] for run in runs]
    if seeds != [*range(wanted := SEEDS[first["dataset"]])]:
        yield f"OGB asks for the {wanted} seeds from 0, and this has {len(seeds)} from {seeds[0]}."
    official = official_of(first["dataset"])
    if first["protocol"]["split"] != "public" or not official or [*first["split"].values()] != official.split:
        yield "Its split is not the official one."
    if first["metric"] != "accuracy":
        yield f"Its scores are {first['metric']}, and not accuracy."
    if any(key.partition(".")[0] == "transform" for key in first["settings"]):
        yield "A transform changed its data."
    if first["pretrained"]:
        yield "Add the pre-training's parameters, and any external data that it read."
