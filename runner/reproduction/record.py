"""The file that a reproduction leaves, with the fields of OGB's leaderboard form."""

import shlex
from pathlib import Path
from typing import Any

from farhop.data.features.structural import STRUCTURAL
from farhop.runner.config.provenance import command_words, flat_settings
from farhop.runner.process.devices import describe_machine, versions
from farhop.runner.process.files import write_json
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.reproduction.reference import Score

FORMAT = 1
# The submitter's to fill in.
PERSONAL = ("team", "contact", "paper", "code", "official_implementation")


def write_record(recipe: Recipe, name: str, content: dict[str, Any], scores: dict[str, Score] | None) -> Path:
    """Without `scores`, the submission has none."""
    command = shlex.join(["farhop", *(command_words() or [])])
    record = {"format": FORMAT, "command": command, "parameters": recipe.parameters, **content}
    if recipe.source.name.startswith("ogbn-"):
        features, machine = recipe.config["dataset"].get("features"), describe_machine(recipe.device)
        record["submission"] = {
            **dict.fromkeys(PERSONAL),
            "dataset": recipe.source.name,
            "ogb_version": versions()["ogb"],
            "method": "+".join([recipe.model.name, *recipe.stack.names]),
            "external_data": features not in (None, STRUCTURAL),
            **{f"{part}_accuracy": _fractions(scores[part]) if scores else None for part in ("test", "valid")},
            "parameters": recipe.parameters,
            "hardware": machine["gpu"] or machine["cpu"],
            "hyperparameters": flat_settings(recipe.config),
        }
    (path := recipe.settings.output / "reproductions" / f"{name}.json").parent.mkdir(parents=True, exist_ok=True)
    write_json(path, record)
    return path


def _fractions(score: Score) -> dict[str, float]:
    return {"mean": round(score.mean / 100, 4), "unbiased_deviation": round((score.deviation or 0) / 100, 4)}
