"""Named settings: a model with changes to its defaults, as a member, a teacher or a file in conf/preset gives them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from farhop.data.errors import FarhopError, suggest
from farhop.runner.config import catalog
from farhop.runner.config.arguments import for_hydra, quoted
from farhop.runner.config.deciding import flattened

# What Hydra reads as text without quotes.
BARE_TEXT = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z_][\w./-]*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Preset:
    """Settings on top of a model's.

    Args:
        base: A model's name or a preset file's. Empty for settings that suit any model.
        settings: By dotted key, as on the command line.
        text: The same in the command line's words, for people to read and to type.
    """

    base: str
    settings: dict[str, Any]
    text: str

    @staticmethod
    def of(entry: str | dict[str, Any]) -> "Preset":
        """From words such as "gcn model.layers=4", or a mapping such as {base: gcn, model: {layers: 4}}."""
        if isinstance(entry, str):
            words = entry.split()
            base = words.pop(0) if words and "=" not in words[0] else ""
            return Preset(base, settings_in(words), entry)
        sections = {key: value for key, value in entry.items() if key != "base"}
        # A mapping chooses the tricks that it has settings for.
        tricks = {"trick": list(sections["trick"])} if isinstance(sections.get("trick"), dict) else {}
        return Preset(str(entry.get("base", "")), {}, "").with_settings(tricks | flattened(sections))

    def with_settings(self, settings: dict[str, Any]) -> "Preset":
        merged = self.settings | settings
        return Preset(self.base, merged, " ".join([self.base, *words_of(merged)]).strip())

    def on_its_model(self, config_dirs: Sequence[Path]) -> "Preset":
        """With the settings of any preset files that it builds on, so that its base is a model."""
        models, files, preset = catalog.options("model", config_dirs), catalog.options("preset", config_dirs), self
        while preset.base not in models:
            if preset.base not in files:
                raise FarhopError(f"It must start with a model's name. {suggest(preset.base, [*models, *files])}")
            content: Any = OmegaConf.to_container(OmegaConf.load(path := files.pop(preset.base)))
            if not isinstance(content, dict):
                raise FarhopError(f"{path} must hold a mapping, with lines such as `base: gcn`.")
            preset = Preset.of(content).with_settings(preset.settings)
        return preset


def settings_in(words: Iterable[str]) -> dict[str, Any]:
    """`~key` gives None."""
    overrides = OverridesParser.create().parse_overrides([*map(for_hydra, words)])
    if swept := next((each for each in overrides if each.is_sweep_override()), None):
        raise FarhopError(f"{swept.input_line} has several values. Give one, or write a list as [a,b].")
    return {each.key_or_group: each.value() for each in overrides}


def words_of(settings: dict[str, Any]) -> list[str]:
    return [
        "~tuned" if (key, value) == ("tuned", None) else f"{key}={_typed(value)}" for key, value in settings.items()
    ]


def _typed(value: Any) -> str:
    """In Hydra's grammar."""
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_typed(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return value if BARE_TEXT.fullmatch(value) else quoted(value)
    return json.dumps(value)
