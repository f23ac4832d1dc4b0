"""Download, convert and propagate what a configuration needs, without training."""

from typing import Any

from farhop.data.errors import size_text
from farhop.data.progress import say
from farhop.runner.recipes.recipe import Recipe


def run(config: dict[str, Any]) -> None:
    recipe = Recipe(config, will_train=False)
    estimate, workspace = recipe.estimate, recipe.problem.workspace
    say(
        f"Preparing adds up to {size_text(estimate.disk)} to {workspace.cache.root}, within "
        f"{size_text(workspace.memory)} of memory. Training will need about "
        f"{size_text(estimate.host_memory(recipe.device))} of memory."
    )
    for seed in range(recipe.settings.seed, recipe.settings.seed + recipe.settings.runs):
        recipe = recipe.for_seed(seed)
        recipe.prepare_data()
    print(f"Prepared {recipe.source.name} for {recipe.model.name} in {workspace.cache.root}")
