"""The keys by which finished runs are found again."""

from typing import Any

from farhop.data.arrays import key_of

# Raise it when a change moves the losses in tests/released/pins.json, and say why in CHANGELOG.md.
RESULTS_VERSION = 3
KEY_LENGTH = 12


def key_for(*parts: Any) -> str:
    """`parts` are all that decides a result: resolved settings, hashes of data and code, and other runs' keys."""
    return key_of(RESULTS_VERSION, *parts)[:KEY_LENGTH]


def run_name(result: dict[str, Any]) -> str:
    """The name of a run's folder."""
    return f"{result['configuration']}_seed{result['seed']}"
