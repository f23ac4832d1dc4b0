"""All that knows how earlier versions of farhop stored things. Every reader passes what it reads through here."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from farhop.data.arrays import fingerprint, is_computed, key_of, portable_name
from farhop.data.dataset import BY_TYPE, Dataset
from farhop.data.errors import FarhopError
from farhop.runner.config.catalog import BUILT_IN, content_of
from farhop.runner.config.deciding import flat_settings
from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.config.own_code import SourceFile

# What held for the results that lack a field. None is unknown.
ABSENT_FIELDS: dict[str, Any] = {
    "results_version": 1,
    "task": "train",
    "generated": False,
    "split": {},
    "protocol": {"split": "public"},
    "data": "",
    "started": "",
    "device": "cpu",
    "processes": 1,
    "not_applied": [],
    "members": [],
    **dict.fromkeys(["command", "code", "choice", "decision", "test_jackknife", "constant", "rare", "tuned_over"]),
}
UNFINISHED = "An earlier version of farhop left it unfinished. Its command now trains in a new folder; delete this one."
# GBP once kept this norm outside its perceptron.
MOVED_WEIGHTS = {"late_norm.": "perceptron.late_norms.0."}


def upgraded_result(result: dict[str, Any], folder: Path) -> dict[str, Any]:
    if result.get("results_version", 1) >= RESULTS_VERSION:
        return result
    result = ABSENT_FIELDS | result
    if result.get("stopped") == "interrupted":
        result["error"] = UNFINISHED
    if "settings" not in result:
        result["settings"] = {}
        with suppress(FarhopError, OSError, yaml.YAMLError, KeyError, TypeError, AttributeError):
            result["settings"] = flat_settings(yaml.safe_load((folder / "config.yaml").read_bytes()))
    tried = len(result["members"] or (result["choice"] or {}).get("valid") or ["itself"])
    return {"setup": result["data"], "tried": tried} | result


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    if config["dataset"].get("_target_") == "farhop.data.loaders.table.Tables":
        # A run from before this check was trained on its graph, whatever that looks like.
        config["dataset"].setdefault("check_graph", False)
    if config["model"].get("_target_") == "farhop.models.ensemble.Portfolio":
        # The members' settings, which are in their own folders too.
        config["model"].pop("named", None)
    return config


def with_optimisation(config: dict[str, Any]) -> dict[str, Any]:
    """A stored config that is run again, through --config-path, may be from before those two groups."""
    is_pretraining = config["task"]["_target_"].endswith(".pretrain.run")
    files = {"optimizer": ["adamw", "gpt_gnn"], "scheduler": ["one_cycle"]}
    for group, names in (files if is_pretraining else {"optimizer": ["adam"], "scheduler": ["none"]}).items():
        if group not in config:
            layers = (content_of(BUILT_IN / group / f"{name}.yaml") for name in names)
            config[group] = {key: value for layer in layers for key, value in layer.items() if key != "defaults"}
    return config


def upgraded_weight_name(name: str, wanted: set[str]) -> str:
    """`wanted` are the names that the model has today."""
    renamed = (new + name.removeprefix(old) for old, new in MOVED_WEIGHTS.items() if name.startswith(old))
    return next((each for each in renamed if each in wanted and name not in wanted), name)


def names_data(stored: str | None, dataset: Dataset) -> bool:
    """Whether a run's `data` is this dataset's. Computed features were once named by their floats, and those of a
    typed graph by their merged matrix."""
    if stored == dataset.key:
        return True
    if not is_computed(dataset.features) or str(stored).startswith(BY_TYPE):
        return False
    return any(stored == dataset.key_with(name_of(dataset.features)) for name_of in (portable_name, fingerprint))


def names_features(stored: str | None, features: np.ndarray | None) -> bool:
    return stored == portable_name(features) or stored == fingerprint(features)


def names_code(stored: str | None, file: SourceFile) -> bool:
    """Whether a run's digest is this file's. In results version 1 it was of the bytes, comments included."""
    return stored in (file.digest, key_of(file.path.read_bytes().hex()))
