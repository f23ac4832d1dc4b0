"""Run an experiment with its published seeds, and say whether it gives the published score."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.errors import Unreproduced
from farhop.runner.config.provenance import key_of_override, typed_overrides
from farhop.runner.config.settings import Settings
from farhop.runner.process.terminal import print_table
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.reproduction.checks import (
    changed_settings,
    data_differences,
    experiment_name,
    parameter_check,
    reference_of,
)
from farhop.runner.reproduction.dry_run import dry_run
from farhop.runner.reproduction.record import write_record
from farhop.runner.reproduction.reference import Reference, Score
from farhop.runner.tasks import train

NO_REPRODUCTION = "not a reproduction"
# 1 is any mistake, and 2 is the argument parser's.
STATUS = {"below": 3, NO_REPRODUCTION: 4}
LISTED_REASONS = 4


def run(config: dict[str, Any]) -> None:
    if Settings.parse(config).dry_run:
        return dry_run(config)
    if (name := experiment_name()) is None:
        raise FarhopError("task=reproduce needs experiment=<dataset>/<recipe>. task=list shows them.")
    if (reference := reference_of(config)) is None:
        raise FarhopError(f"The experiment {name} has no published score. Run it with task=train.")
    if "runs" not in map(key_of_override, typed_overrides()):
        config = config | {"runs": reference.runs}
    recipe = Recipe(config)
    reasons = _checked(recipe, reference)

    results = train.run(config, recipe.loaded)
    scores = {part: Score.of([result[part] for result in results]) for part in ("valid", "test")}
    verdict = NO_REPRODUCTION if reasons else reference.verdict(scores["test"], len(results))
    gap, margin = scores["test"].mean - reference.test.mean, reference.margin(scores["test"], len(results))
    rows = [
        ["published", reference.runs, reference.valid or "", reference.test],
        ["measured", len(results), *scores.values()],
    ]
    print_table([name, "seeds", "valid %", "test %"], [list(map(str, row)) for row in rows], right_aligned=3)
    if reasons:
        closing = "; ".join(reasons[:LISTED_REASONS]) + "; and more" * bool(reasons[LISTED_REASONS:])
    else:
        closing = f"{gap:+.2f} points against {reference.source}, where chance explains ±{margin:.2f}"
    content = {
        "experiment": name,
        "verdict": verdict,
        "reasons": reasons,
        "gap": gap / 100,
        "margin": margin / 100,
        "reference": config["reference"],
        "runs": [{key: result[key] for key in ("seed", "valid", "test")} for result in results],
    }
    path = write_record(
        recipe, f"{recipe.name}_seed{config['seed']}x{len(results)}", content, None if reasons else scores
    )
    say(f"The record is {path}")
    if verdict in STATUS:
        raise Unreproduced(f"Verdict: {verdict} ({closing}).", STATUS[verdict])
    print(f"Verdict: {verdict} ({closing}).")
    return None


def _checked(recipe: Recipe, reference: Reference) -> list[str]:
    """Why this is no reproduction. Where the command asked for one, wrong data or parameters stop it."""
    changes, runs = changed_settings(recipe.config, reference), recipe.settings.runs
    is_right, parameters = parameter_check(recipe, reference)
    wrong = [f"the data has {each}" for each in data_differences(recipe, reference)]
    wrong += [f"the model has {parameters}"] * (not is_right)
    if wrong and not changes:
        raise FarhopError(
            f"This cannot reproduce {experiment_name()}: {'; '.join(wrong)}. "
            "Check mirror and the dataset's files, or run it with task=train."
        )
    say(f"Model: {parameters}.")
    return changes + wrong + [f"{runs} of {reference.runs} seeds"] * (runs < reference.runs)
