"""The docs' tables are those that the committed results give."""

import json
import re

import benchmark
import collect
import pytest
import render
from helpers import EXPERIMENTS, compose


@pytest.mark.parametrize("page", render.PAGES)
def test_the_tables_are_up_to_date(page):
    text = (render.DOCS / page).read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert render.with_tables(text) == text, "run `make results`"


def test_the_benchmark_gave_every_cell_twenty_trials_and_ran_the_best_on_validation():
    trials = collect.read_rows(benchmark.TRIALS)
    assert len(render.winners()) >= 10
    for graph, rows in render.winners().items():
        assert set(rows) == {method for method in benchmark.METHODS if (graph, method) not in benchmark.UNSUITED}
        for method, row in rows.items():
            own = [trial for trial in trials if (trial["dataset"], trial["method"]) == (graph, method)]
            best = max(float(trial["valid"]) for trial in own)
            drawn = re.search(r"task=train(.*) seed=0", row["command"])[1].strip()
            assert drawn in [trial["settings"] for trial in own if float(trial["valid"]) == best], (graph, method)
            assert len(own) == 20
            assert int(row["runs"]) >= 5


def test_mean_ranks_leave_out_a_graph_that_lacks_a_method(monkeypatch):
    def row(rank, bold, seconds):
        return {"rank": rank, "bold": str(bold), "seconds": seconds}

    graphs = {
        "first": {"gcn": row(2, True, 1), "mlp": row(1, True, 5)},
        "second": {"gcn": row(2, False, 3), "mlp": row(1, True, 6)},
        "partial": {"gcn": row(1, True, 100)},
    }
    monkeypatch.setattr(render, "winners", lambda: graphs)
    assert render.standings().splitlines()[2:] == ["| MLP | 1.0 | 2 of 2 | 5.5 |", "| GCN | 2.0 | 1 of 2 | 2.0 |"]


def test_results_name_experiments_whose_references_are_read_as_hydra_reads_them():
    assert set(render.experiments()) <= set(EXPERIMENTS)
    for name in ("pubmed/grand", "ogbn-products/giant_sagn_scr_cs"):
        assert render.reference_of(name) == compose(f"experiment={name}")["reference"]


def test_every_published_recipe_for_a_small_graph_has_been_run():
    assert {name for name in render.references() if not name.startswith("ogbn-")} <= set(render.experiments())


def test_the_readme_counts_the_verdicts_of_the_results():
    counts = {verdict: len(names) for verdict, names in render.experiments_by_verdict().items()}
    said = " ".join((render.DOCS.parent / "README.md").read_text(encoding="utf-8").split())
    assert f"Of {sum(counts.values()) - counts['too few seeds']} published recipes" in said
    assert (
        "{matches} match within a point, {above} is above, {below} are below and {inconclusive}".format(**counts)
        in said
    )


def test_collected_seeds_replace_their_commands_row(tmp_path):
    def write(model, seed, test):
        (folder := tmp_path / f"{model}{seed}").mkdir()
        result = {"status": "finished", "configuration": model, "seed": seed, "valid": 0.5, "test": test, "tricks": []}
        result |= {"dataset": "made_up", "model": model, "metric": "accuracy", "command": [f"model={model}"]}
        (folder / "result.json").write_text(json.dumps(result | {"hardware": {"gpu": None, "cpu": "any"}}))
        collect.main(tmp_path, tmp_path / "table.csv")

    for run in [("gcn", 0, 0.7), ("mlp", 0, 0.1), ("gcn", 1, 0.9)]:
        write(*run)
    rows = [
        [row[key] for key in ("command", "test", "test_deviation")] for row in collect.read_rows(tmp_path / "table.csv")
    ]
    assert rows == [["farhop model=gcn runs=2", "0.80000", "0.14142"], ["farhop model=mlp runs=1", "0.10000", ""]]
    with pytest.raises(SystemExit, match="without a gap"):
        write("gcn", 5, 0.9)


@pytest.mark.parametrize(("first", "kept"), [("experiment=cora/best", True), ("model=gcn", False)])
def test_a_collected_command_keeps_trick_none_where_it_matters(first, kept):
    result = {"seed": 0, "valid": 0.5, "test": 0.5, "tricks": [], "hardware": {"gpu": None, "cpu": "any"}}
    result |= {"dataset": "cora", "model": "any", "metric": "accuracy", "command": [first, "trick=none"]}
    assert ("trick=none" in collect.row_of([result])["command"]) == kept


@pytest.mark.full
def test_a_method_joins_the_benchmark_without_searching_the_others_again(tmp_path, monkeypatch):
    for name in ("WINNERS", "TRIALS"):
        monkeypatch.setattr(benchmark, name, tmp_path / f"{name}.csv")
    monkeypatch.setattr(benchmark, "METHODS", {name: f"model={name} train.epochs=5" for name in ("mlp", "sgc")})
    monkeypatch.setattr(benchmark, "SEEDS", {"digits": "runs=2 benchmark.trials=2"})
    benchmark.main(tmp_path / "first", "digits", ["mlp"])
    alone, trials = collect.read_rows(benchmark.WINNERS)[0], collect.read_rows(benchmark.TRIALS)
    benchmark.main(tmp_path / "second", "digits", [])
    winners = collect.read_rows(benchmark.WINNERS)
    assert (winners[0]["test"], winners[0]["command"]) == (alone["test"], alone["command"])
    assert [row["method"] for row in winners] == ["mlp", "sgc"]
    assert sorted(float(row["rank"]) for row in winners) == [1, 2]
    assert collect.read_rows(benchmark.TRIALS)[:-2] == trials
    assert not list(tmp_path.glob("second/multirun/trials/*_mlp_*"))
