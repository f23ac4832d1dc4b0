"""A finished run, opened again on the data that it was trained on: its view and its trained model."""

from pathlib import Path
from typing import Any

from torch import nn

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.runner.config.dataset_source import Source
from farhop.runner.config.settings import Settings
from farhop.runner.inference.stored_config import StoredRun
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.views import View

# On a larger graph, only the nodes of the split are prepared.
ALL_NODES_UP_TO = 10**6


class SavedRun:
    """On the CPU and in float32, to be looked into.

    Attributes:
        view: Of the whole graph, also after an inductive run.
    """

    def __init__(self, path: Path, command: dict[str, Any]) -> None:
        stored = StoredRun(path, command)
        self.folder, self.result = stored.folder, stored.result
        config = stored.config | {"train": stored.config["train"] | {"precision": "float32"}, "device": "cpu"}
        dataset = Source(config["dataset"]).load(Settings.parse(config).workspace(), stored.encoding)
        self.recipe = same_recipe(stored, config, dataset, all_nodes=dataset.graph.num_nodes <= ALL_NODES_UP_TO)
        self.model, self.view = self.recipe.new_model().eval(), self.recipe.view.whole
        restore(stored, self.model, self.view)


def same_recipe(stored: StoredRun, config: dict[str, Any], dataset: Dataset, all_nodes: bool) -> Recipe:
    recipe = Recipe(config, dataset, all_nodes, will_train=False)
    if recipe.dataset.key != stored.result.get("data"):
        raise FarhopError(
            f"The run in {stored.folder.path} was trained on other data than {recipe.source.name} now holds. "
            "Point mirror or cache at the files that it used"
            + ("." if stored.inputs else ", or repeat it with rerun=true to let it predict on other graphs.")
        )
    return recipe


def restore(stored: StoredRun, model: nn.Module, view: View) -> None:
    pseudo_labels = stored.folder.read_checkpoint(model)
    view.prepare_within_disk()
    view.use_pseudo_labels(pseudo_labels)
