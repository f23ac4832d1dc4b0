"""Loading and preparing data only after the memory and disk that a job needs have been checked."""

from dataclasses import replace
from typing import Any

from farhop.data.arrays import placeholder
from farhop.data.dataset import Dataset
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.recipes.spec import Spec
from farhop.runner.training.estimates import Estimate


def load_dataset(spec: Spec, will_train: bool = True) -> Dataset:
    """Without `will_train`, only the preparation has to fit."""

    def preflight(placeholders: Dataset, disk: int) -> None:
        if placeholders.features is not None and spec.settings.features.scaling != "none":
            disk += placeholders.features.nbytes
        dated = replace(placeholders, read_times=lambda: placeholder((placeholders.graph.num_nodes,), float))
        recipe = on_placeholders(spec, dated, {"kind": "public"})
        estimate, workspace = estimate_of(recipe), recipe.problem.workspace
        if will_train:
            estimate.require_memory(workspace)
        workspace.cache.require_space(estimate.disk + disk, "Preparing the data")

    return spec.source.load(replace(spec.settings.workspace(), preflight=preflight))


def on_placeholders(spec: Spec, dataset: Dataset, split: dict[str, Any]) -> Recipe:
    """For a dataset that has only its sizes. It cannot be scaled, scored, or split by class or date."""
    plain = {"features": {**spec.config["features"], "scaling": "none"}, "split": split, "metric": None}
    return Recipe.build(replace(spec.with_config(spec.config | plain), encoder=None), dataset)


def estimate_of(recipe: Recipe) -> Estimate:
    return Estimate.of(recipe.view, recipe.meta_model, recipe.spec.settings.train, recipe.spec.stack)


def prepare_to_train(recipe: Recipe) -> None:
    if not recipe.view.is_prepared:
        estimate_of(recipe).require_memory(recipe.problem.workspace)
        recipe.view.prepare_once()
