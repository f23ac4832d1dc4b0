"""Seeded runs keep their numbers. record.py says where those come from."""

import json

import pytest
from released.record import HERE, PINNED, arguments_of, pin_of

from farhop.runner.config.keys import RESULTS_VERSION

PINS = json.loads((HERE / "pins.json").read_text())
MOVED = "If this change is meant, raise RESULTS_VERSION, record pins.json again, and say why in CHANGELOG.md."


def as_recorded(command):
    """With the defaults that conf/ had then."""
    if "task=pretrain" in command:
        return f"{command} pretrain.lr=0.001 pretrain.feature_length=null"
    if "kind=typed model=gamlp" in command:
        return f"{command} model.subsets=8"
    return f"{command} auto.tries=1" if "=gcn" in command and "pretrained=" not in command else command


def test_the_pins_are_of_this_results_version():
    assert PINS["results_version"] == RESULTS_VERSION


@pytest.mark.parametrize("command", PINNED)
def test_a_run_keeps_its_numbers(command, farhop, tmp_path):
    for name in ("encoder", "grid"):
        (tmp_path / name).symlink_to(HERE / "specimens" / name)
    found, pinned = pin_of(farhop(*arguments_of(as_recorded(command))).folder), PINS[command]
    # Stored runs know their data, and saved teachers their students, by these.
    assert found["data"] == pinned["data"]
    # Other instruction sets move these by up to 2e-6.
    assert found["losses"] == pytest.approx(pinned["losses"], abs=1e-4), MOVED
    assert found["scores"] == pytest.approx(pinned["scores"], abs=1e-4), MOVED
