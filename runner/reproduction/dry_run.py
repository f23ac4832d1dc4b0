"""`dry_run=true`: the parameter check and the estimates, without the data."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.reproduction.checks import experiment_name, outlined, parameter_check, reference_of
from farhop.runner.reproduction.record import write_record


def dry_run(config: dict[str, Any]) -> None:
    reference = reference_of(config)
    recipe, needs = outlined(config, reference)
    is_right, parameters = parameter_check(recipe, reference)
    name = experiment_name() or f"{recipe.source.name}/{recipe.model.name}"
    lines = [f"{name}, not trained", f"Model: {parameters}.", *needs]
    if reference:
        lines.append(f"Published: test {reference.test} over {reference.runs} seeds ({reference.source}).")
    print("\n  ".join(lines))
    path = write_record(recipe, f"{name.replace('/', '_')}_dry_run", {"experiment": name, "verdict": None}, None)
    say(f"The record is {path}")
    if not is_right:
        raise FarhopError(f"The model has {parameters}. Remove the overrides that change it.")
