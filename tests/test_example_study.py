"""examples/study, cut short, from the model to an archive that repeats its numbers."""

import csv
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from doc_pages import ROOT

SHORT = "train.epochs=10", "runs=3", "benchmark.trials=2", "wandb.mode=disabled", "device=cpu"
TABLES = "benchmark-dataset-model", "model.gate", "experiment-transform.edge_noise.share"


def shell(folder, *words):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def methods_in(table):
    return list(dict.fromkeys(row["method"] for row in csv.DictReader(table.read_text().splitlines())))


@pytest.mark.full
def test_the_study_gives_a_papers_tables_and_an_archive_that_repeats_them(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FARHOP_MIRROR", str(mirror))
    study = shutil.copytree(ROOT / "examples/study", tmp_path / "mine")
    shell(study, "sh", "study.sh", *SHORT)

    main, ablation, noise = folders = [study / "outputs/tables" / name for name in TABLES]
    assert methods_in(main / "comparison.csv") == ["SGC", "GCN", "GatedHops (ours)"]
    assert methods_in(noise / "comparison.csv") == ["SGC", "GCN", "GatedHops (ours)"]
    assert sorted(methods_in(ablation / "comparison.csv")) == ["With the gate", "Without the gate"]
    (curve,) = noise.glob("figures/*.pdf")

    zipfile.ZipFile(study / "outputs/study.zip").extractall(tmp_path / "reviewer")
    assert "17 of 17 rows are identical" in shell(tmp_path / "reviewer/study", "sh", "repeat.sh")

    if not shutil.which("pdflatex"):
        pytest.skip("all but the LaTeX passed, which needs pdflatex")
    inputs = "".join(rf"\input{{{each}/{name}.tex}}" for each in folders for name in ("comparison", "costs"))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        rf"{inputs}\clearpage\noindent\includegraphics[width=\linewidth]{{{curve}}}\end{{document}}"
    )
    assert "Overfull" not in shell(tmp_path, "pdflatex", "-halt-on-error", "paper.tex")
