"""What is checked before a published recipe is trained: its settings, its parameter count and its data."""

from typing import Any

from farhop.runner.config.deciding import flat_settings
from farhop.runner.config.invocation import compose
from farhop.runner.config.validation import checked
from farhop.runner.reproduction.official import official_of
from farhop.runner.reproduction.reference import Reference
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.spec import Spec

ONLY_SPEED = ("train.compile",)


def reference_of(config: dict[str, Any]) -> Reference | None:
    return checked(Reference, config["reference"], "reference") if config.get("reference") else None


def changed_settings(spec: Spec, reference: Reference) -> list[str]:
    """Where the command departs from its experiment."""
    config, (alone, _) = spec.config, compose([f"experiment={spec.invocation.choice('experiment')}"])
    recipe, given = (
        flat_settings(each) | {group: each[group].get("name") for group in ("dataset", "model")}
        for each in (alone, config)
    )
    free = [*ONLY_SPEED, "dataset.features"] if reference.features else ONLY_SPEED
    changed = [key for key in sorted(recipe.keys() | given.keys()) if recipe.get(key) != given.get(key)]
    changes = [f"{key}={given.get(key)}, not {recipe.get(key)}" for key in changed if key not in free]
    # The flat settings leave out which class is built.
    sections = ["reference", *(() if changes else ("model", "trick"))]
    return changes + [f"{section}.* is changed" for section in sections if alone[section] != config[section]]


def parameter_check(configuration: Configuration, reference: Reference | None) -> tuple[bool, str]:
    count = f"{configuration.parameters:,} parameters"
    if reference is None or reference.parameters is None:
        return True, f"{count}; no count is published"
    if reference.recipe_parameters is not None:
        is_right = configuration.parameters == reference.recipe_parameters
        known = f"the published {reference.parameters:,} is known to be another recipe's"
        return is_right, f"{count}; {known}" + (
            "" if is_right else f", and this one has {reference.recipe_parameters:,}"
        )
    is_right = configuration.parameters == reference.parameters
    return is_right, f"{count}, as published" if is_right else f"{count}, not the published {reference.parameters:,}"


def data_differences(configuration: Configuration, reference: Reference) -> list[str]:
    section = configuration.spec.config["dataset"]
    if (official := official_of(configuration.spec.source.name)) is None:
        return []
    has_own_features = not (section.get("features") or configuration.spec.source.appended)
    return official.differences(
        configuration.setup.loaded, official.width(section, reference.features), has_own_features
    )
