"""Choosing rows by words such as `model=gcn trick=none`, and finding their published scores."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from farhop.runner.config import catalog
from farhop.runner.core.metrics import METRICS
from farhop.runner.report.rows import Row

Conditions = list[tuple[str | None, Any]]


def conditions_of(words: Iterable[str]) -> Conditions:
    """A bare word has no key. It may be a model, a stack of tricks or a configuration's name."""
    conditions: Conditions = []
    for word in words:
        if "=" in word:
            (override,) = OverridesParser.create().parse_overrides([word])
            conditions.append((override.key_or_group, override.value()))
        else:
            conditions.append((None, word))
    return conditions


def matches(row: Row, conditions: Conditions) -> bool:
    def holds(key: str | None, value: Any) -> bool:
        if key is None:
            return any(holds(name, value) for name in ("model", "trick", "configuration"))
        if key in ("trick", "transform"):
            value = sorted(set(map(str, value if isinstance(value, list) else str(value).split("+"))) - {"none"})
        return key in row.facts and row.facts[key] == value

    return all(holds(key, value) for key, value in conditions)


def attach_published(rows: list[Row], config_dirs: list[Path]) -> None:
    files = catalog.options("published", config_dirs)
    for row in rows:
        run = row.first
        is_other_data = run.generated or "transform" in run.settings
        if run.dataset in files and not (is_other_data or run.protocol.get("inductive") or row.facts.get("pretrained")):
            scores = _scores(files[run.dataset])
            row.published = next((score for conditions, score in scores if matches(row, conditions)), None)


@cache
def _scores(path: Path) -> list[tuple[Conditions, tuple[float, str]]]:
    scores = []
    for table in yaml.safe_load(path.read_bytes()):
        for entry in table["scores"]:
            when = {"metric": "accuracy", "trick": "none", **table["when"], **entry}
            score = when.pop("test") / METRICS[when["metric"]].scale, when.pop("source")
            scores.append((list(when.items()), score))
    return scores
