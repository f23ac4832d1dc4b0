"""The words of a command line, as users type them and as Hydra needs them."""

import re

TEXT_SETTING = re.compile(
    r"(output|cache|mirror|checkpoint|pretrained|objective\.word_vectors|trick\.distill\.teacher|dataset\.(?:"
    r"fill\.folder|nodes|edges|features|path|label|id|source|target|split_column|separator|label_separator|"
    r"ignore|numbers|categories|texts|vectors|unlabelled))=(.+)"
)
LIST_SETTING = re.compile(r"(checkpoint|dataset\.(ignore|numbers|categories|texts|vectors|unlabelled))=\[.*\]")
# A generated graph's sizes.
NUMBER_SETTING = re.compile(r"dataset\.(nodes|features)=(-?[\d_.]+(e\d+)?|range\(.*\))")


def for_hydra(argument: str) -> str:
    """Any dataset takes `dataset.features` and `dataset.append`, though few of their configs have the keys."""
    quoted = quote_if_needed(argument)
    return f"++{quoted}" if argument.startswith(("dataset.features=", "dataset.append=")) else quoted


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


def key_of_override(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")
