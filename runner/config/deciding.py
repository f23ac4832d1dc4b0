"""The settings that decide a run's result, by dotted key, as results record them."""

from typing import Any

from farhop.runner.config.candidates import candidates_of, with_only_candidate

# The parts of a config that decide a training run's result, beyond the seed and the device.
DECIDING = ("dataset", "split", "transform", "metric", "model", "trick", "train", "features", "pretrained", "finetune")
OPTIMISATION_GROUPS = ("optimizer", "scheduler")
# The groups that take a list.
STACKED = ("transform", "trick")
NOT_SETTINGS = ("_target_", "name", "url", "sha256")


def flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    resolved, candidates = with_only_candidate(config), candidates_of(config)
    sections = {key: resolved[key] for key in DECIDING if key in resolved} | {"trick": chosen_tricks(config)}
    sections["transform"] = transforms = chosen_tricks(config, "transform")
    # Their order matters, and one may have no settings.
    settings = ({"transform": "+".join(transforms)} if transforms else {}) | flattened(sections)
    for group in filter(config.get, OPTIMISATION_GROUPS):
        settings |= {group: config[group].get("name"), **flattened(config[group], f"{group}.")}
    if candidates:
        settings["auto.tries"] = config["auto"].get("tries")
    if len(candidates) > 1:
        settings |= {"auto.candidates": list(candidates), **flattened(candidates, "auto.candidates.")}
    return {key: value for key, value in settings.items() if _is_setting(key)}


def chosen_tricks(config: dict[str, Any], group: str = "trick") -> dict[str, Any]:
    """Or those of another group that takes a list."""
    return {name: each for name, each in (config.get(group) or {}).items() if "_target_" in each}


def flattened(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _is_setting(key: str) -> bool:
    return not any(part in NOT_SETTINGS or part.endswith(("_url", "_sha256")) for part in key.split("."))
