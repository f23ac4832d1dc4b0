"""Adds methods on one graph to farhop's own benchmark: their winners to benchmark.csv, and their trials to trials.csv.

python results/benchmark.py outputs cora            # every method that the graph lacks
python results/benchmark.py outputs cora gcn sage   # these, whether it has them or not

The other methods' winners are trained again, since ranking needs their runs. The graphs that are read as tables lie in
the folder `FARHOP_MIRROR`, and their commands start from there.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from collect import Row, replace_rows, stored_rows

from farhop.runner.report.grid_cells import Cell
from farhop.runner.report.results import Run
from farhop.runner.report.standings import Standings
from farhop.runner.report.standings_sheet import records_of
from farhop.runner.sweep.benchmark.record import read_record
from farhop.runner.sweep.jobs import read_jobs

WINNERS, TRIALS = (Path(__file__).with_name(name) for name in ("benchmark.csv", "trials.csv"))
BOUNDS = "model.hidden=64 train.patience=50"
# The stored rows had one search for all splits, and a new row must compare with them.
PROTOCOL = "benchmark.tune=once threads=1"
METHODS = {name: f"model={name} {BOUNDS}" for name in ("mlp", "gcn", "sage", "jknet", "sgformer", "gamlp", "sagn")} | {
    "phgcn": "model=phgcn model.hidden=16 train.patience=50",
    "trees": "model=trees",
    "gamlp+rlu": f"model=gamlp trick=rlu trick.rlu.stages=2 {BOUNDS}",
    "gamlp+scr": f"model=gamlp trick=scr trick.scr.perturbation=dropout trick.scr.views=1 {BOUNDS}",
}
# Small graphs have noisy scores, and time for more seeds.
SEEDS = dict.fromkeys(("cornell", "texas", "wisconsin"), "runs=10 benchmark.search_runs=3")
SEEDS |= dict.fromkeys(("bitcoin_otc", "chameleon_filtered"), "runs=10")
SETTINGS = {
    # Without its ratings, whose mean alone gives the label away.
    "bitcoin_otc": "dataset=table dataset.name=bitcoin_otc dataset.nodes=bitcoin_otc/otc_gt.csv "
    "dataset.edges=bitcoin_otc/otc_network.csv dataset.header=false dataset.id=1 dataset.label=2 "
    "dataset.unknown_nodes=add dataset.features=structural metric=roc_auc",
    "us_county": "dataset=table dataset.name=us_county dataset.nodes=us_county/nodes.csv "
    "dataset.edges=us_county/edges.csv dataset.label=election",
}
# RLU needs classes.
UNSUITED = {("us_county", "gamlp+rlu")}


def cell_of(graph: str, words: list[str], output: Path) -> Cell:
    """Of a benchmark of one cell, or of a winner's command."""
    with tempfile.TemporaryDirectory() as sweep:
        placed = ["wandb.mode=disabled", f"output={output}", f"hydra.sweep.dir={sweep}"]
        command = [sys.executable, "-m", "farhop.runner", "-m", *words, *placed]
        subprocess.run(command, check=True, cwd=os.environ["FARHOP_MIRROR"] if graph in SETTINGS else None)
        record, jobs = read_record(Path(sweep)), read_jobs(Path(sweep))
    searches = record.cells[0].searches if record else []
    runs = [Run.of(result, output) for result in jobs[-1]["results"]]
    return Cell({"dataset": graph, "model": runs[0].model, "trick": ",".join(runs[0].tricks)}, runs, searches=searches)


def trial_rows(graph: str, method: str, cell: Cell) -> list[Row]:
    return [
        {"dataset": graph, "method": method, "trial": str(number), "seconds": f"{trial.seconds:.2f}"}
        | {"valid": "" if trial.valid is None else f"{trial.valid:.5f}", "settings": " ".join(trial.words)}
        for number, trial in enumerate(cell.searches[0])
    ]


def winner_rows(cells: list[Cell]) -> list[Row]:
    return [
        {key: str(row[key]) for key in ("dataset", "method", "metric", "runs", "rank")}
        | {"bold": str(row["near_best"])}
        | {key: f"{float(row[key]):.5f}" for key in ("valid", "test")}
        | {"test_deviation": f"{float(row['deviation']):.5f}"}
        | {"seconds": f"{float(row['seconds']):.2f}", "command": row["command"]}
        for row in records_of(Standings.of(cells))
    ]


def main(output: Path, graph: str, asked: list[str]) -> None:
    stored = {row["method"]: row["command"] for row in stored_rows(WINNERS) if row["dataset"] == graph}
    searched = asked or [method for method in METHODS if method not in stored and (graph, method) not in UNSUITED]
    kept = [command for method, command in stored.items() if method not in searched]
    cells = [replace(cell_of(graph, shlex.split(command)[1:], output), winners=[command]) for command in kept]
    trials: list[Row] = []
    for method in searched:
        dataset = SETTINGS.get(graph, f"dataset={graph}")
        command = f"task=benchmark {dataset} {METHODS[method]} {SEEDS.get(graph, 'runs=5')} {PROTOCOL}"
        cells.append(cell := cell_of(graph, command.split(), output))
        trials += trial_rows(graph, method, cell)
    cell_name = itemgetter("dataset", "method")
    replace_rows(WINNERS, winner_rows(cells), cell_name)
    replace_rows(TRIALS, trials, cell_name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:])
