"""The tables of a study: names, order, columns and costs, at the end of a grid and later."""

import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import EASY
from matplotlib.figure import Figure
from own_code import write
from reports import MARKUP, report_of, result, seeds, write_results

from farhop.runner.config.settings import ReportSettings
from farhop.runner.report.grid_cells import cells_of
from farhop.runner.report.publish import report_of_grid, write_files
from farhop.runner.report.results import Run
from farhop.runner.report.table import Table

BRIEF = "-m", *EASY, "train.epochs=2"


def table(run, path="comparison.md"):
    lines = [line for line in (run.output / path).read_text().splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "---" not in line]


def labels(run, path="comparison.md"):
    header, *rows = table(run, path)
    return header, [row[0] for row in rows]


@pytest.fixture
def drawn(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    return figures


def test_a_number_that_changes_the_data_gives_columns_and_a_curve_for_each_method(farhop, drawn):
    names = r"+report.names={sgc: SGC, split.label_fraction: Labels, split.label_fraction\=0.5: half, gnc: GCN}"
    run = farhop(*BRIEF, "model=sgc,mlp", "split.label_fraction=0.5,1.0", names, "report.order=[mlp,1.0,nope]")
    assert labels(run) == (["method", "1.0", "half"], ["mlp", "SGC"])
    assert "on synthetic (generated) by Labels" in (run.output / "comparison.md").read_text()
    assert "report.names has gnc" in run.err and "report.order has nope" in run.err
    assert run.err.count("which no table or figure shows") == 2

    (axes,), (legend,) = drawn[0].axes, drawn[0].legends
    assert [text.get_text() for text in legend.get_texts()] == ["mlp", "SGC"]
    assert (axes.get_xlabel(), [text.get_text() for text in axes.get_xticklabels()]) == ("Labels", ["half", "1.0"])
    scores = pd.read_csv(run.output / "comparison.csv").sort_values(["model", "split.label_fraction"])["test"]
    assert [y / 100 for line in axes.lines for y in line.get_ydata()] == pytest.approx(scores.tolist())
    assert [path.name for path in run.output.glob("figures/*")] == ["split.label_fraction.pdf"]


def test_a_studys_tables_lie_side_by_side_and_change_without_training(farhop, drawn, steps, tmp_path):
    farhop(*BRIEF, "model=sgc,mlp", "dataset.seed=0,1", "+report.names={mlp: MLP}", output="out")
    whole = r"+report.names={sgc train.lr\=0.1 model.hops\=2: Full model}"
    run = farhop(
        *BRIEF, "model=sgc", "model.hops=1,2", "train.lr=0.1,0.2", whole, "report.order=Full model", output="out"
    )
    main, ablation = "tables/dataset.seed-model/comparison.md", "tables/model.hops-train.lr/comparison.md"
    assert (table(run) == table(run, main), labels(run, ablation)[1][0]) == (True, "Full model")
    assert len(table(run, ablation.replace("comparison", "costs"))) == 1 + 4

    steps.clear()
    write(tmp_path / "own/experiment/paper.yaml", "# @package _global_\nreport: {names: {sgc: SGC}, order: [sgc]}\n")
    run = farhop("--config-dir=own", "task=report", "experiment=paper", "report.columns=model.hops", output="out")
    assert (run.code, steps, labels(run, main)[1]) == (0, [], ["SGC", "MLP"])
    header, rows = labels(run, ablation)
    assert (header, sorted(rows)) == (["method", "1", "2"], ["SGC train.lr=0.1", "SGC train.lr=0.2"])
    assert (run.output / "report.html").read_text().count('class="standings"') == 2
    assert labels(farhop("task=report", output="out"), ablation) == (header, rows)


def test_a_grid_says_which_keys_can_be_its_columns(farhop, drawn):
    run = farhop(*BRIEF, "model=sgc", "model.hops=1,2", "report.columns=model.hop")
    assert (run.code, "does not sweep report.columns=model.hop. Did you mean model.hops?" in run.err) == (0, True)
    assert "Did you mean model.hops?" in farhop("task=report", "report.columns=model.hop", output=run.output).error


def close_grid(output, results, **settings):
    """Of generated results, swept over their datasets, models and settings."""
    runs = [Run(**each, folder=output) for each in results]
    swept = [{"dataset": run.dataset, "model": run.model} | run.settings for run in runs]
    jobs = [
        ([f"{key}={value}" for key, value in each.items()], [run], None) for each, run in zip(swept, runs, strict=True)
    ]
    write_files(report_of_grid(runs, [], Table(cells_of(jobs)), ReportSettings(**settings), []), output)
    return SimpleNamespace(output=output)


@pytest.mark.parametrize(
    ("key", "cora", "actor"),
    [
        ("model.layers", ["**80.00**", "<ins>70.00</ins>"], ["<ins>20.00</ins>", "**30.00**"]),
        ("transform.edge_noise.share", ["80.00", "70.00"], ["20.00", "30.00"]),
    ],
)
def test_a_rows_cells_compete_only_on_the_same_data(key, cora, actor, drawn, tmp_path):
    scores = {("cora", 2): 0.8, ("cora", 4): 0.7, ("actor", 2): 0.2, ("actor", 4): 0.3}
    results = [result(dataset=name, test=test, settings={key: value}) for (name, value), test in scores.items()]
    assert table(close_grid(tmp_path, results, columns=key, names={"cora": "Cora"})) == [
        ["dataset", "method", "2", "4"],
        ["Cora (generated)", "gcn", *cora],
        ["actor (generated)", "gcn", *actor],
    ]


def test_a_transform_makes_a_section_and_no_row():
    noisy = [
        result(data=str(share), settings={"transform": "edge_noise", "transform.edge_noise.share": share})
        for share in (0.1, 0.2)
    ]
    assert [(each.differences, each.baseline.label) for each in report_of([result(), *noisy]).sections] == [
        ("transform=none", "gcn"),
        ("transform=edge_noise transform.edge_noise.share=0.1", "gcn"),
        ("transform=edge_noise transform.edge_noise.share=0.2", "gcn"),
    ]


def test_a_models_candidates_stay_out_of_the_labels(farhop):
    for word in ("seed=0", "model.layers=2", "train.fanouts=5"):
        farhop(*EASY, "train.epochs=1", "model=gcn", word, output="out")
    names = pd.read_csv(farhop("task=report", output="out").output / "report.csv")["name"]
    assert sorted(names) == ["gcn model.layers=2 train.fanouts=null", "gcn train.fanouts=5", "gcn train.fanouts=null"]


def test_costs_are_medians_and_an_earlier_run_has_none(farhop, tmp_path):
    costs = [{"epoch_seconds": ms / 1000, "inference_seconds": 0.002, "memory_bytes": ms * 2**20} for ms in (9, 4, 3)]
    write_results(
        tmp_path / "out", [*(result(seed=seed, costs=each) for seed, each in enumerate(costs)), result("old")]
    )
    run = farhop("task=report", "report.order=old", output="out")
    assert table(run, "costs.md")[1:] == [
        ["old", "1,000", "-", "-", "-", "2.0"],
        ["gcn", "1,000", "4.0", "2.0", "4.0", "2.0"],
    ]
    assert 'class="costs"' in (run.output / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_unedited_and_fits_the_page(drawn, tmp_path):
    results = [
        each
        for model in ("gcn", MARKUP)
        for depth in range(12)
        for each in seeds([0.8, 0.81, 0.79], model=model, settings={"model.layers": depth})
    ]
    run = close_grid(
        tmp_path, results, columns="model.layers", names={"gcn": "[λ = Ω²] 5% & co_", "model.layers": "#{x}"}
    )

    def log_of(*files):
        inputs = "".join(rf"\input{{{path}}}" for path in files)
        source = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
        write(run.output / "paper.tex", source)
        command = "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"
        return subprocess.run(command, cwd=run.output, capture_output=True, check=True).stdout

    assert b"Overfull" not in log_of("comparison.tex", "tables/model-model.layers/costs.tex")
    assert b"Output written" in log_of("report.tex", "costs.tex")
