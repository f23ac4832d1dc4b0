"""The configs that exist: farhop's own, and those in the folder given with --config-dir."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

BUILT_IN = Path(__file__).parents[2] / "conf"
QUICK_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
TRAIN_TASK = "farhop.runner.tasks.train.run"
PREDICT_TASK = "farhop.runner.tasks.predict.run"
BENCHMARK_TASK = "farhop.runner.tasks.benchmark.run"
REPRODUCE_TASK = "farhop.runner.tasks.reproduce.run"
# How the keys of a dataset's config end that say where its files come from.
ADDRESS_KEYS = ("url", "sha256")


def options(group: str, config_dirs: Sequence[Path] = ()) -> dict[str, Path]:
    """As in Hydra's search path, a built-in name wins over a user's."""
    found = {
        path.relative_to(folder / group).with_suffix("").as_posix(): path
        for folder in [*config_dirs, BUILT_IN]
        for path in (folder / group).rglob("*.yaml")
    }
    return dict(sorted(found.items()))


def content_of(path: Path) -> Any:
    """As plain data. libyaml reads it ten times as fast."""
    return yaml.load(path.read_bytes(), QUICK_LOADER)


def description(path: Path) -> str:
    """A config's first comment line, apart from Hydra's @package directive."""
    comments = (line.lstrip("# ") for line in path.read_text(encoding="utf-8").splitlines() if line[:1] == "#")
    return next((comment for comment in comments if not comment.startswith("@package")), "")


def setting_names() -> set[str]:
    """Every dotted key that some built-in config has."""
    names = keys_in(content_of(BUILT_IN / "config.yaml"))
    for group in ("dataset", "split", "transform", "model", "trick", "objective", "optimizer", "scheduler"):
        for path in (BUILT_IN / group).glob("*.yaml"):
            content = content_of(path)
            is_global = path.read_text(encoding="utf-8").startswith("# @package _global_")
            names |= keys_in(content if is_global else {group: content})
    return names


def keys_in(config: Any) -> set[str]:
    """The dotted keys that a user may type."""
    names = {"experiment", *_keys(config, "")}
    return {name for name in names if "_target_" not in name and not name.startswith("hydra")}


def _keys(section: Any, prefix: str) -> Iterator[str]:
    for key, value in section.items() if isinstance(section, dict) else ():
        if key != "defaults":
            yield f"{prefix}{key}"
            yield from _keys(value, f"{prefix}{key}.")
