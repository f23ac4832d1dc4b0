"""Computed features are named by their sources and settings, since their last digits differ between machines."""

import numpy as np
import pytest
from helpers import EASY
from tables import write_tables

from farhop.data.cache import EntryWriter


@pytest.fixture
def other_rounding(monkeypatch):
    """Call it to make all floats that go into a cache from now on differ in their last digit."""
    stream = EntryWriter.stream

    def rounded(entry, name, shape, dtype, pieces):
        if np.dtype(dtype).kind == "f":
            pieces = (np.nextafter(piece.astype(dtype), np.inf) for piece in pieces)
        stream(entry, name, shape, dtype, pieces)

    return lambda: monkeypatch.setattr(EntryWriter, "stream", rounded)


@pytest.mark.full
@pytest.mark.parametrize(
    ("is_table", "setting", "other"),
    [
        (False, "++dataset.append=[spectral]", "++dataset.append=[diffusion]"),
        (False, "dataset.features=structural", "dataset.seed=1"),
        (True, "dataset.max_columns=16", "dataset.max_columns=17"),
        (True, "dataset.features=structural", "dataset.directed=true"),
    ],
)
def test_another_machine_finds_the_run_and_predicts(is_table, setting, other, farhop, other_rounding, tmp_path):
    data = (*write_tables(tmp_path / "t"), "dataset.label=topic") if is_table else EASY
    run = *data, "model=sgc", "train.epochs=3", setting
    folder = farhop(*run, "cache=here", output="out").folder
    other_rounding()
    assert "already finished" in farhop(*run, "cache=there", output="out").err
    assert farhop("task=predict", f"checkpoint={folder}", "cache=there").code == 0
    assert len(farhop(*run, other, "cache=there", output="out").folders) == 2
