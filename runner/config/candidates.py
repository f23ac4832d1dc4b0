"""Settings that are `auto`, and the candidates that a run tries for them. docs/models.md explains the choice."""

from typing import Any

from pydantic import Field, PositiveInt

from farhop.data.errors import FarhopError
from farhop.runner.config.validation import StrictSettings, checked

SECTIONS = ("model", "train", "features")
# The candidate that holds a model's defaults from before it had any others.
PLAIN = "plain"

Values = dict[str, dict[str, Any]]


class AutoSettings(StrictSettings):
    """The `auto` section."""

    tries: PositiveInt | None = None
    candidates: dict[str, Values | None] = Field(default_factory=dict)


def candidates_of(config: dict[str, Any]) -> dict[str, Values]:
    """Each candidate's values for the settings that are still `auto`. Of those that agree, the first is kept."""
    settings = checked(AutoSettings, config.get("auto") or {}, "auto")
    distinct: dict[str, Values] = {}
    for name, offered in settings.candidates.items():
        if offered is None:
            continue
        if stray := offered.keys() - set(SECTIONS):
            raise FarhopError(f"auto.candidates.{name} sets {min(stray)}. It can set only {', '.join(SECTIONS)}.")
        values = {
            section: {key: value for key, value in each.items() if config[section].get(key) == "auto"}
            for section, each in offered.items()
        }
        if values not in distinct.values():
            distinct[name] = values
    # An encoder has one architecture, and fan-outs are meant for one depth.
    if PLAIN in distinct and (config.get("pretrained") or config["train"].get("fanouts")):
        return {PLAIN: distinct[PLAIN]}
    return dict(list(distinct.items())[: settings.tries])


def with_values(config: dict[str, Any], values: Values) -> dict[str, Any]:
    sections = {section: {**config[section], **values[section]} for section in SECTIONS if section in values}
    return {key: value for key, value in config.items() if key != "auto"} | sections


def with_lone_plain_candidate(config: dict[str, Any]) -> dict[str, Any]:
    """With nothing else to choose from, a run or a search is stored as it was before the model had candidates."""
    if list(candidates_of(config)) != [PLAIN]:
        return config
    return with_first_candidate(config) | {"auto": {**config["auto"], "candidates": {}}}


def with_first_candidate(config: dict[str, Any]) -> dict[str, Any]:
    return with_values(config, next(iter(candidates_of(config).values()), {}))
