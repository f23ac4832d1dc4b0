"""The words of a command line, as users type them and as Hydra needs them."""

import os
import re
from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

TEXT_SETTING = re.compile(
    r"(output|cache|mirror|checkpoint|pretrained|explain\.(?:id|node)|predict\.new_\w+|"
    r"objective\.word_vectors|trick\.distill\.teacher|dataset\.(?:"
    r"fill\.folder|graph|(?:nodes|edges)(?:\.\w+)?|link_by|features|path|label|id|source|target|split_column|separator|label_separator|"
    r"feature_id|adjacency|(?:node|edge|feature)_sheet|"
    r"time|weight|edge_values|edge_type|edge_time|ignore|numbers|categories|texts|vectors|unlabelled))=(.+)"
)
LIST_SETTING = re.compile(
    r"(checkpoint|dataset\.(edge_values|ignore|numbers|categories|texts|vectors|unlabelled))=\[.*\]"
    r"|dataset\.(nodes|edges|link_by)=(\[.*\]|\{.*\})"
)
# A generated graph's sizes, and a row number.
NUMBER_SETTING = re.compile(
    r"dataset\.(nodes|features)=(-?[\d_.]+(e\d+)?|range\(.*\))|explain\.node=(0|[1-9]\d*|range\(.*\))"
)
ALWAYS_TAKEN = ("dataset.features=", "dataset.append=", "model.direction=", "model.edge_weights=")
# The user names the keys below these.
BY_NAME = ("dataset.nodes.", "dataset.edges.", "dataset.tables.", "dataset.link_by.")


def flags_first(words: list[str]) -> list[str]:
    """Hydra's parser refuses a flag between two overrides."""
    is_override = [
        bool(re.match(r"~|[^-].*=", word)) and not re.fullmatch(r"--config-\w+|-c[dpn]|-sc", before)
        for before, word in zip(["", *words], words, strict=False)
    ]
    return [word for _, word in sorted(zip(is_override, words, strict=True), key=lambda pair: pair[0])]


def for_hydra(argument: str) -> str:
    """Any dataset takes `dataset.features` and `dataset.append`, and any model `model.direction` and
    `model.edge_weights`, though not all of their configs have the keys."""
    quoted = quote_if_needed(argument)
    return f"++{quoted}" if argument.startswith(ALWAYS_TAKEN + BY_NAME) else quoted


def quote_if_needed(argument: str) -> str:
    """Keep a path or a column's name as typed. Hydra refuses `=`, brackets and non-ASCII letters in a bare value, and
    reads 1e3 as 1000.

    A value with a comma is left alone, since it may be a sweep; so is one with quotes or an interpolation.
    """
    # These words are never a sweep, and may hold a list.
    if words := re.fullmatch(r"""report\.baseline=(?!null$)([^'"]*[^'"\\])""", argument):
        return f"report.baseline='{words[1]}'"
    if LIST_SETTING.fullmatch(argument) or NUMBER_SETTING.fullmatch(argument):
        return argument
    match = TEXT_SETTING.fullmatch(argument)
    if match is None or match[2] == "null" or re.search(r"""[,'"]|\$\{|\\$""", match[2]):
        return argument
    return f"{match[1]}='{match[2]}'"


def quoted(path: str | os.PathLike[str]) -> str:
    return QuotedString(os.fspath(path), Quote.single).with_quotes()


def written(value: Any) -> str:
    """A Python value as an override has it."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(written, value))}]"
    return quoted(value) if isinstance(value, str | os.PathLike) else "null" if value is None else str(value)


def key_of_override(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")
