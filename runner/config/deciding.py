"""The settings that decide a run's result, by dotted key, as results record them."""

from collections.abc import Iterator
from typing import Any

# The parts of a config that decide a training run's result, beyond the seed and the device.
DECIDING = ("dataset", "split", "metric", "model", "trick", "train", "features", "pretrained", "finetune")
NOT_SETTINGS = ("_target_", "name", "url", "sha256")


def flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    sections = {key: config[key] for key in DECIDING if key in config} | {"trick": chosen_tricks(config)}
    return dict(_flattened(sections, ""))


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
