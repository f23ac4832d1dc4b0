"""Settings that are `auto`, and the candidates that a run tries for them. docs/models.md explains the choice."""

from typing import Any

from pydantic import Field, PositiveInt

from farhop.data.errors import FarhopError
from farhop.runner.config.validation import StrictSettings, checked

SECTIONS = ("model", "train", "features")

Values = dict[str, dict[str, Any]]


class AutoSettings(StrictSettings):
    """The `auto` section."""

    tries: PositiveInt | None = None
    halving: bool = False
    common: Values = Field(default_factory=dict)
    candidates: dict[str, Values | None] = Field(default_factory=dict)
    scarce_labels: Values | None = None


def candidates_of(config: dict[str, Any]) -> dict[str, Values]:
    """Each candidate's values for the settings that are still `auto`. Of those that agree, the first is kept."""
    settings = checked(AutoSettings, config.get("auto") or {}, "auto")
    _check_sections(settings.common, "auto.common")
    _check_sections(settings.scarce_labels or {}, "auto.scarce_labels")
    distinct: dict[str, Values] = {}
    for name, offered in settings.candidates.items():
        if offered is None:
            continue
        _check_sections(offered, f"auto.candidates.{name}")
        whole = offered | {section: each | offered.get(section, {}) for section, each in settings.common.items()}
        values = {
            section: {key: value for key, value in each.items() if config[section].get(key) == "auto"}
            for section, each in whole.items()
        }
        if values not in distinct.values():
            distinct[name] = values
    return first_tries(distinct, config) if any(any(each.values()) for each in distinct.values()) else {}


def first_tries(candidates: dict[str, Values], config: dict[str, Any]) -> dict[str, Values]:
    # An encoder has one architecture, and fan-outs are meant for one depth.
    tries = 1 if config.get("pretrained") or config["train"].get("fanouts") else config["auto"].get("tries")
    return dict(list(candidates.items())[:tries])


def with_values(config: dict[str, Any], values: Values) -> dict[str, Any]:
    """It has no candidates left."""
    sections = {section: {**config[section], **values[section]} for section in SECTIONS if section in values}
    auto = {key: value for key, value in (config.get("auto") or {}).items() if key == "halving"}
    return config | sections | {"auto": {"tries": (config.get("auto") or {}).get("tries"), **auto, "candidates": {}}}


def with_first_candidate(config: dict[str, Any]) -> dict[str, Any]:
    return with_values(config, next(iter(candidates_of(config).values()), {}))


def with_only_candidate(config: dict[str, Any]) -> dict[str, Any]:
    """As it is, unless there is just one."""
    return with_first_candidate(config) if len(candidates_of(config)) == 1 else config


def _check_sections(values: Values, name: str) -> None:
    if stray := values.keys() - set(SECTIONS):
        raise FarhopError(f"{name} sets {min(stray)}. It can set only {', '.join(SECTIONS)}.")
