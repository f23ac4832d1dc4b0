"""A finished job is skipped without loading anything, and only if the slow way would skip it too."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import compose, small_dataset, write_ogb

from farhop.runner.sweep import receipts
from farhop.runner.tasks import train

GRID = ("-m", "dataset=ogbn-arxiv", "mirror=mirror", "model=sgc", "train.epochs=1", "runs=2", "predictions=true")


@pytest.fixture
def finished(farhop, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    return farhop(*GRID, output="output")


def test_repeating_a_grid_imports_no_torch_and_reports_the_same(finished, start_farhop):
    out, error = start_farhop(*GRID, python=["-X", "importtime"]).communicate()
    assert "2 of 2 runs had finished before" in error
    assert re.search(r"\| +hydra$", error, re.MULTILINE)
    assert not re.search(r"\| +(torch|dgl)$", error, re.MULTILINE)
    assert out.splitlines()[-1] == finished.out.splitlines()[-1]


def test_a_finished_run_on_tables_is_skipped_until_a_file_changes_or_its_final_model_is_lost(farhop, monkeypatch):
    Path("nodes.csv").write_text("id,x,label\n" + "".join(f"{n},{n % 7},{n % 2}\n" for n in range(200)))
    Path("edges.csv").write_text("source,target\n" + "".join(f"{n},{(n + 2) % 200}\n" for n in range(200)))
    command = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "model=sgc", "train.epochs=1"
    first, loads, load = farhop(*command, output="output"), [], train.load_dataset
    monkeypatch.setattr(train, "load_dataset", lambda spec: loads.append(1) or load(spec))
    assert (farhop(*command, output="output").out, loads) == (first.out, [])
    shutil.rmtree(first.folder / "final")
    assert (farhop(*command, output="output").folder / "final").exists()
    Path("nodes.csv").write_text(Path("nodes.csv").read_text().replace(",6,", ",5,"))
    assert len(farhop(*command, output="output").folders) == 2


def test_an_edit_that_keeps_a_files_size_and_date_is_noticed(finished, farhop, tmp_path):
    path = tmp_path / "mirror/ogbn_arxiv/raw/node-label.csv.gz"
    before = path.stat()
    path.write_bytes(b"x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    again = farhop(*GRID, output="output")
    assert (again.code, "node-label.csv.gz" in again.err) == (1, True)


@pytest.mark.parametrize(("lost", "skipped"), [("result.json", 1), ("predictions.csv", 2)])
def test_a_run_that_has_lost_a_file_gets_it_back(lost, skipped, finished, farhop):
    (path := finished.folders[1] / lost).unlink()
    assert f"{skipped} of 2 runs had finished before" in farhop(*GRID, output="output").err
    assert path.exists()


@pytest.mark.parametrize(
    ("overrides", "quick"),
    [
        ("trick=[rlu,distill]", True),
        ("dataset=synthetic", True),
        ("rerun=true", False),
        ("dataset=table dataset.nodes=missing.csv", False),
        ("dataset=synthetic ++dataset.features=mine.npy", False),
        ("pretrained=folder", False),
        ("trick=distill trick.distill.teacher=gcn", False),
        ("dataset=acm dataset.fill.folder=mine", False),
        ("model._target_=mine.Model", False),
        ("dataset=cora", False),
        ("task=pretrain", False),
    ],
)
def test_what_depends_on_other_files_gets_no_receipt(overrides, quick, tmp_path):
    (tmp_path / "acm").mkdir()
    assert (receipts._receipt_of(compose(*overrides.split()) | {"mirror": str(tmp_path)}) is not None) == quick
