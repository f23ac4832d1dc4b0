"""The file that a reproduction leaves, with the fields of OGB's leaderboard form."""

import shlex
from pathlib import Path
from typing import Any

from filelock import FileLock

from farhop.data.features.structural import STRUCTURAL
from farhop.runner.config.deciding import flat_settings
from farhop.runner.process.files import write_json
from farhop.runner.process.machine import describe_machine, versions
from farhop.runner.reproduction.reference import MeanScore
from farhop.runner.runs.configuration import Configuration

FORMAT = 1
# The submitter's to fill in.
PERSONAL = ("team", "contact", "paper", "code", "official_implementation")


def write_record(
    configuration: Configuration, name: str, content: dict[str, Any], scores: dict[str, MeanScore] | None
) -> Path:
    """Without `scores`, the submission has none."""
    spec = configuration.spec
    command = shlex.join(["farhop", *(spec.invocation.command or [])])
    record = {"format": FORMAT, "command": command, "parameters": configuration.parameters, **content}
    if spec.source.name.startswith("ogbn-"):
        known = {"dataset": spec.source.name, "model": spec.model.name, "tricks": spec.stack.names}
        machine = {"hardware": describe_machine(configuration.device), "versions": versions(), "processes": 1}
        about = record | known | machine | {"settings": flat_settings(spec.config)}
        record["submission"] = submission(about, scores)
    (path := spec.settings.output / "reproductions" / f"{name}.json").parent.mkdir(parents=True, exist_ok=True)
    with FileLock(spec.settings.output / ".reproductions.lock"):
        write_json(path, record)
    return path


def submission(result: dict[str, Any], scores: dict[str, MeanScore] | None) -> dict[str, Any]:
    """The form's fields, from those of a run's result."""
    settings, machine, processes = result["settings"], result["hardware"], result["processes"]
    return {
        **dict.fromkeys(PERSONAL),
        "dataset": result["dataset"],
        "ogb_version": result["versions"]["ogb"],
        "method": "+".join([result["model"], *result["tricks"]]),
        "external_data": settings.get("dataset.features") not in (None, STRUCTURAL),
        **{f"{part}_accuracy": _fractions(scores[part]) if scores else None for part in ("test", "valid")},
        "parameters": result["parameters"],
        "hardware": f"{processes} × " * (processes > 1 and bool(machine["gpu"])) + (machine["gpu"] or machine["cpu"]),
        "hyperparameters": settings,
    }


def _fractions(score: MeanScore) -> dict[str, float]:
    return {"mean": round(score.mean / 100, 4), "unbiased_deviation": round((score.deviation or 0) / 100, 4)}
