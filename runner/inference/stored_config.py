"""A finished run's folder as a config that is safe to build."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from farhop.data.errors import FarhopError
from farhop.data.features.structural import STRUCTURAL
from farhop.runner.config import catalog
from farhop.runner.config.candidates import with_first_candidate, with_values
from farhop.runner.config.provenance import chosen_tricks
from farhop.runner.storage.fitted_inputs import RunInputs
from farhop.runner.storage.run_folder import RunFolder

# These come from the run. The cache, the memory budget, W&B and the rest come from the present command.
STORED_SETTINGS = ("dataset", "split", "metric", "model", "features", "train", "auto", "seed")
PATH_KEYS = ("nodes", "edges", "features", "path", "folder")


class StoredRun:
    """A folder may come from anyone, so its config can choose only among the classes that the user's configs name.

    Attributes:
        config: Without tricks, so that it builds the trained model and nothing that trained it.
    """

    def __init__(self, path: Path, command: dict[str, Any]) -> None:
        self.folder, self._command = RunFolder(path), command
        self.result, self._stored = self.folder.result_of("train"), self.folder.read_config()
        self.inputs, stored = RunInputs.read(path), self._stored
        self.encoding = self.inputs.encoding if self.inputs else None
        dataset = _with_installed_addresses(self._trusted("dataset"))
        if dataset.get("text_model"):
            # Naming it in the command is the user's consent to download it.
            dataset["text_model"] = command["dataset"].get("text_model")
        self.config = {key: value for key, value in command.items() if key not in STORED_SETTINGS}
        self.config |= {key: stored[key] for key in STORED_SETTINGS if key in stored}
        self.config |= {
            "dataset": _seen_from(Path(self.inputs.folder), dataset) if self.inputs else dataset,
            "model": self._trusted("model"),
            "train": {**stored["train"], "compile": False},
            "trick": {},
            "pretrained": None,
            "finetune": {},
            "runs": 1,
        }
        choice = self.result.get("choice")
        self.config = with_values(self.config, choice["values"]) if choice else with_first_candidate(self.config)

    def tricks(self) -> dict[str, Any]:
        """Those whose post-processing the run applied."""
        chosen, left_out = chosen_tricks({"trick": self._trusted("trick")}), self.result.get("not_applied", [])
        return {key: each for key, each in chosen.items() if each.get("name", key) not in left_out}

    def _trusted(self, group: str) -> Any:
        known = [self._command[group], *_sections(group)]
        allowed = {pair for section in known for pair in _targets(section, group)}
        for key, target in _targets(self._stored.get(group), group):
            if (key, target) not in allowed:
                raise FarhopError(
                    f"The run in {self.folder.path} has {key}={target}, which no config here names. "
                    "If you trust it, repeat the --config-dir and overrides that it was trained with."
                )
        return self._stored.get(group)


def _seen_from(folder: Path, section: dict[str, Any]) -> dict[str, Any]:
    """Relative paths lead from where the run was made, while the files are still there."""

    def moved(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _seen_from(folder, value)
        is_path = key in PATH_KEYS and isinstance(value, str) and value != STRUCTURAL and (folder / value).exists()
        return str(folder / value) if is_path and folder != Path.cwd() else value

    return {key: moved(key, value) for key, value in section.items()}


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
