"""What a result records about how it was asked for: its settings by dotted key, and its command."""

from collections.abc import Iterator
from typing import Any

from hydra.core.hydra_config import HydraConfig

from farhop.runner.config import catalog

# The parts of a config that decide a training run's result, beyond the seed and the device.
DECIDING = ("dataset", "split", "metric", "model", "trick", "train", "features", "pretrained", "finetune")
NOT_SETTINGS = ("_target_", "name", "url", "sha256")
# A report adds the seeds itself, and the others would make the command write or log elsewhere.
LEFT_OUT_OF_COMMAND = ("seed", "runs", "rerun", "fail_fast", "output", "cache", "wandb", "report", "save_every")


def flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    sections = {key: config[key] for key in DECIDING if key in config} | {"trick": chosen_tricks(config)}
    return dict(_flattened(sections, ""))


def chosen_tricks(config: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in (config.get("trick") or {}).items() if "_target_" in each}


def typed_overrides() -> list[str]:
    return list(HydraConfig.get().overrides.task) if HydraConfig.initialized() else []


def command_words() -> list[str] | None:
    """The arguments that repeat this job's configuration. None outside the command."""
    if not HydraConfig.initialized():
        return None
    own = [word for word in typed_overrides() if key_of_override(word).partition(".")[0] not in LEFT_OUT_OF_COMMAND]
    return [*(f"--config-dir={folder}" for folder in catalog.user_folders()), *own]


def key_of_override(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _flattened(section: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if str(key) in NOT_SETTINGS or str(key).endswith(("_url", "_sha256")):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
