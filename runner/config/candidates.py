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
    """Each candidate's values for the settings that are still `auto`. Of those that agree, the first is kept.

    What a candidate leaves out is `plain`'s, so a user's own still works when more of a model's settings become `auto`.
    """
    settings = checked(AutoSettings, config.get("auto") or {}, "auto")
    plain, distinct = settings.candidates.get(PLAIN) or {}, dict[str, Values]()
    for name, offered in settings.candidates.items():
        if offered is None:
            continue
        if stray := offered.keys() - set(SECTIONS):
            raise FarhopError(f"auto.candidates.{name} sets {min(stray)}. It can set only {', '.join(SECTIONS)}.")
        whole = {section: plain.get(section, {}) | offered.get(section, {}) for section in plain | offered}
        values = {
            section: {key: value for key, value in each.items() if config[section].get(key) == "auto"}
            for section, each in whole.items()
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


def with_unrivalled_values(config: dict[str, Any]) -> dict[str, Any]:
    """Fills in the settings that only `plain` has. A run or a search is then stored as before they became `auto`."""
    if PLAIN not in (tried := candidates_of(config)):
        return config
    rivals = [config["auto"]["candidates"][name] for name in tried if name != PLAIN]
    values = {
        section: {
            key: value for key, value in each.items() if all(key not in rival.get(section, {}) for rival in rivals)
        }
        for section, each in tried[PLAIN].items()
    }
    return with_values(config, values) | {"auto": config["auto"] | ({} if rivals else {"candidates": {}})}


def with_first_candidate(config: dict[str, Any]) -> dict[str, Any]:
    return with_values(config, next(iter(candidates_of(config).values()), {}))
