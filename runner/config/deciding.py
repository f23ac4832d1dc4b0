"""The settings that decide a run's result, by dotted key, as results record them."""

from collections.abc import Iterator
from typing import Any

from farhop.runner.config.candidates import candidates_of

# The parts of a config that decide a training run's result, beyond the seed and the device.
DECIDING = ("dataset", "split", "metric", "model", "trick", "train", "features", "pretrained", "finetune")
NOT_SETTINGS = ("_target_", "name", "url", "sha256")


def flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    sections = {key: config[key] for key in DECIDING if key in config} | {"trick": chosen_tricks(config)}
    return dict(_flattened(sections, "")) | _auto_settings(config)


def _auto_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Only where some setting is left to them."""
    if not any(each for values in candidates_of(config).values() for each in values.values()):
        return {}
    offered = {name: values for name, values in config["auto"]["candidates"].items() if values is not None}
    about = {"auto.tries": config["auto"].get("tries"), "auto.candidates": list(offered)}
    return about | dict(_flattened(offered, "auto.candidates."))


def chosen_tricks(config: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in (config.get("trick") or {}).items() if "_target_" in each}


def _flattened(section: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if str(key) in NOT_SETTINGS or str(key).endswith(("_url", "_sha256")):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
