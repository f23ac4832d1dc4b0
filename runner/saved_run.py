"""A finished run, opened again: its data, its view and its trained model, on the CPU."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from farhop.data.errors import FarhopError
from farhop.runner import catalog
from farhop.runner.recipe import Recipe
from farhop.runner.run_folder import RunFolder

# These come from the run. The cache, the memory budget, W&B and the rest come from the present command.
STORED_SETTINGS = ("dataset", "split", "metric", "model", "features", "train", "seed")
# On a larger graph, only the nodes of the split are prepared.
ALL_NODES_UP_TO = 10**6


class SavedRun:
    """A folder may come from anyone, so its config can choose only among the classes that the user's configs name.

    Attributes:
        view: Of the whole graph, also after an inductive run.
    """

    def __init__(self, path: Path, command: dict[str, Any]) -> None:
        self.folder = RunFolder(path)
        result = self.folder.result_of("train")
        self.result, config = result, self._config(command)
        recipe = Recipe(config, will_train=False)
        if recipe.dataset.key != result.get("data"):
            raise FarhopError(
                f"The run in {path} was trained on other data than {recipe.source.name} now holds. "
                "Point mirror or cache at the files that it used."
            )
        if recipe.dataset.graph.num_nodes <= ALL_NODES_UP_TO:
            recipe = Recipe(config, recipe.loaded, all_nodes=True, will_train=False)
        self.recipe, self.model, self.view = recipe, recipe.new_model().eval(), recipe.view.whole
        pseudo_labels = self.folder.read_checkpoint(self.model)
        recipe.problem.workspace.cache.require_space(self.view.disk_bytes(), "Preparing the data")
        self.view.prepare()
        self.view.use_pseudo_labels(pseudo_labels)

    def _config(self, command: dict[str, Any]) -> dict[str, Any]:
        stored = self.folder.read_config()
        for group in ("dataset", "model"):
            allowed = {pair for section in [command[group], *_sections(group)] for pair in _targets(section, group)}
            for key, target in _targets(stored[group], group):
                if (key, target) not in allowed:
                    raise FarhopError(
                        f"The run in {self.folder.path} has {key}={target}, which no config here names. "
                        "If you trust it, repeat the --config-dir and overrides that it was trained with."
                    )
        config = {key: value for key, value in command.items() if key not in STORED_SETTINGS}
        config |= {key: stored[key] for key in STORED_SETTINGS if key in stored}
        train = {**stored["train"], "compile": False, "precision": "float32"}
        dataset = _with_installed_addresses(stored["dataset"])
        config |= {"pretrained": None, "finetune": {}}
        return config | {"dataset": dataset, "train": train, "trick": {}, "runs": 1, "device": "cpu"}


def _sections(group: str) -> Iterator[dict[str, Any]]:
    for path in catalog.options(group).values():
        content = yaml.safe_load(path.read_bytes()) or {}
        yield content.get(group, content)


def _targets(section: Any, path: str) -> Iterator[tuple[str, str]]:
    children = section.items() if isinstance(section, dict) else enumerate(section) if isinstance(section, list) else ()
    for key, value in children:
        if key == "_target_":
            yield f"{path}.{key}", str(value)
        else:
            yield from _targets(value, f"{path}.{key}")


def _with_installed_addresses(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's folder does not decide what is downloaded under the name of a dataset that is configured here."""
    for installed in _sections("dataset"):
        if "name" in stored and installed.get("name") == stored["name"]:
            kept = {key: value for key, value in stored.items() if not str(key).endswith(catalog.ADDRESS_KEYS)}
            return kept | {key: value for key, value in installed.items() if key.endswith(catalog.ADDRESS_KEYS)}
    return stored
