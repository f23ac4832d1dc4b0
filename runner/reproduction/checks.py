"""What is checked before a recipe is trained, and what `dry_run=true` prints."""

from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from farhop.data.errors import FarhopError, size_text
from farhop.data.features.appended import spectral_memory
from farhop.runner.config.provenance import flat_settings
from farhop.runner.config.validation import checked
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.reproduction.official import official_of
from farhop.runner.reproduction.reference import Reference

# A budget that no preparation exceeds.
UNLIMITED_GB = 2**20
ONLY_SPEED = ("train.compile",)


def reference_of(config: dict[str, Any]) -> Reference | None:
    return checked(Reference, config["reference"], "reference") if config.get("reference") else None


def experiment_name() -> str | None:
    return HydraConfig.get().runtime.choices.get("experiment")


def changed_settings(config: dict[str, Any], reference: Reference) -> list[str]:
    """Where the command departs from its experiment."""
    alone: Any = OmegaConf.to_container(hydra.compose("config", [f"experiment={experiment_name()}"]), resolve=True)
    recipe, given = (
        flat_settings(each) | {group: each[group].get("name") for group in ("dataset", "model")}
        for each in (alone, config)
    )
    free = [*ONLY_SPEED, *["dataset.features"] * bool(reference.features)]
    changed = [key for key in sorted(recipe.keys() | given.keys()) if recipe.get(key) != given.get(key)]
    changes = [f"{key}={given.get(key)}, not {recipe.get(key)}" for key in changed if key not in free]
    # The flat settings leave out which class is built.
    sections = ["reference", *(() if changes else ("model", "trick"))]
    return changes + [f"{section}.* is changed" for section in sections if alone[section] != config[section]]


def parameter_check(recipe: Recipe, reference: Reference | None) -> tuple[bool, str]:
    count = f"{recipe.parameters:,} parameters"
    if reference is None or reference.parameters is None:
        return True, f"{count}; no count is published"
    if reference.recipe_parameters is not None:
        is_right = recipe.parameters == reference.recipe_parameters
        known = f"the published {reference.parameters:,} is known to be another recipe's"
        return is_right, f"{count}; {known}" + f", and this one has {reference.recipe_parameters:,}" * (not is_right)
    is_right = recipe.parameters == reference.parameters
    return is_right, f"{count}, as published" if is_right else f"{count}, not the published {reference.parameters:,}"


def data_differences(recipe: Recipe, reference: Reference) -> list[str]:
    section = recipe.config["dataset"]
    if (official := official_of(recipe.source.name)) is None:
        return []
    has_own_features = not (section.get("features") or recipe.source.appended)
    return official.differences(recipe.loaded, official.width(section, reference.features), has_own_features)


def outlined(config: dict[str, Any], reference: Reference | None) -> tuple[Recipe, list[str]]:
    """The recipe on its dataset's official sizes, and lines about what it needs. Any other dataset is read."""
    dataset, loading, notes = None, 0, []
    if official := official_of(config["dataset"].get("name")):
        width = official.width(config["dataset"], reference.features if reference else None)
        dataset, loading = official.outline(width), 4 * (2 * official.edges + official.nodes * (width + 1))
        # Placeholders can be neither scaled nor split by class or date.
        loading += 4 * official.nodes * width * (config["features"]["scaling"] != "none")
        split = config["split"] if config["split"]["kind"] == "random" else {"kind": "auto"}
        config = config | {"features": {**config["features"], "scaling": "none"}, "split": split, "metric": None}
    recipe = Recipe(config | {"pretrained": None, "finetune": {}}, dataset, will_train=False)
    if "spectral" in recipe.source.appended:
        notes.append(f"Finding the eigenvectors needs a budget of {size_text(spectral_memory(recipe.loaded.graph))}.")
    budget = recipe.problem.workspace.memory
    try:
        estimate = recipe.estimate
    except FarhopError as error:
        notes.append(f"Too large for this machine: {error}")
        estimate = Recipe(recipe.config | {"memory_gb": UNLIMITED_GB}, recipe.loaded, will_train=False).estimate
    return recipe, [
        f"Memory: about {size_text(estimate.host_memory('cpu'))} to train on a CPU. A GPU takes "
        f"{size_text(estimate.step)} of that. Preparing stays within the budget, {size_text(budget)}.",
        f"Disk: about {size_text(estimate.disk + loading)} in the cache, besides the dataset's own files.",
        *notes,
    ]
