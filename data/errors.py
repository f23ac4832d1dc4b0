"""The error that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class FarhopError(Exception):
    """A mistake in settings or data. The message names cause and remedy, and is shown without a traceback."""


def suggest(typed: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them all when none is near."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    if nearest := get_close_matches(typed.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]}?"
    return f"Choose from: {', '.join(by_lower_case.values())}."


def missing_extra(what: str, extra: str) -> str:
    return f"{what} needs an extra. In farhop's folder, run: pip install '.[{extra}]'"


def size_text(size: float) -> str:
    """A number of bytes, as messages show it."""
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"
