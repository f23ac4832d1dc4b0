"""Seeded runs keep the names and numbers that they had in the release. record.py says where those come from."""

import json

import pytest
from released.record import HERE, PINNED, arguments_of, pin_of
from released.upgrading import upgraded

PINS = json.loads((HERE / "pins.json").read_text())


def assert_as_pinned(folder, command):
    found, pinned = pin_of(folder), PINS[command]
    assert found["names"] == pinned["names"]
    # Other instruction sets move these by up to 2e-6.
    assert found["losses"] == pytest.approx(pinned["losses"], abs=1e-4)
    assert found["scores"] == pytest.approx(pinned["scores"], abs=1e-4)


@pytest.mark.parametrize("command", PINNED)
def test_a_run_keeps_its_names_and_numbers(command, farhop, tmp_path):
    for name in ("encoder", "grid"):
        (tmp_path / name).symlink_to(HERE / "specimens" / name)
    assert_as_pinned(farhop(*arguments_of(upgraded(command))).folder, command)
