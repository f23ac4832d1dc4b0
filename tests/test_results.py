"""The docs' tables are those that the committed results give."""

import json
from itertools import product
from statistics import median

import auto_tables
import collect
import graphs
import hidden_nodes
import numpy as np
import pytest
import render
import rivals
import wordnet
from helpers import EASY, EXPERIMENTS, compose


@pytest.mark.parametrize("page", render.PAGES)
def test_the_tables_are_up_to_date(page):
    text = (render.DOCS / page).read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert render.with_tables(text) == text, "run `make results`"


def test_every_rival_had_the_seeds_and_splits_of_model_auto_and_the_docs_say_its_time():
    rows = collect.read_rows(rivals.SCORES)
    for graph in graphs.FINAL:
        ours = [(row["seed"], row["protocol"], row["split"]) for row in auto_tables.auto_rows(graph, "1", "1")]
        assert len(ours) == 3
        assert set(rivals.METHODS) <= set(auto_tables.rival_rows(graph))
        for theirs in filter(None, auto_tables.rival_rows(graph).values()):
            assert [(row["seed"], row["protocol"], row["split"]) for row in theirs] == ours
    seconds, said = [int(row["seconds"]) for row in rows], (render.DOCS / "results.md").read_text(encoding="utf-8")
    assert f"{min(seconds)} to {max(seconds)} seconds, with a median of {median(seconds)}" in said


def test_ranks_put_a_method_without_an_answer_last_and_leave_out_one_that_skipped_a_graph(monkeypatch):
    def scored(test):
        return [{"test": test}] * 3

    entrants = {
        "first": {"auto": scored(0.7), "gcn": scored(0.8), "mlp": scored(0.1), "sehgnn": scored(0.9)},
        "second": {"auto": scored(0.7), "gcn": [], "mlp": scored(0.1)},
    }
    monkeypatch.setattr(auto_tables, "FINAL", list(entrants))
    monkeypatch.setattr(auto_tables, "entrants", entrants.get)
    assert list(auto_tables.mean_ranks().items()) == [("auto", 1.5), ("gcn", 2), ("mlp", 2.5)]


@pytest.mark.parametrize(("tests", "is_clear"), [((0.80, 0.81, 0.82), True), ((0.91, 0.89, 0.92), False)])
def test_stored_rows_get_the_paired_test_of_the_reports(tests, is_clear):
    def rows(scores):
        about = {"metric": "accuracy", "valid": 0.5, "protocol": '{"split": "public"}', "split": '{"test": 1000}'}
        return [about | {"test": score, "test_jackknife": f"{score} " * 20} for score in scores]

    gain = auto_tables.gain_of(rows((0.90, 0.91, 0.92)), rows(tests))
    assert gain.difference == pytest.approx(0.91 - sum(tests) / 3)
    assert (gain.p < 0.05) == is_clear


def test_every_run_of_the_wordnet_study_has_its_seeds_and_settings_that_compose(monkeypatch):
    monkeypatch.setenv("FARHOP_MIRROR", "mirror")
    stored = [(row["run"], int(row["seed"])) for row in collect.read_rows(wordnet.SCORES)]
    assert stored == sorted(product(wordnet.RUNS, range(3)))
    for name, settings in wordnet.RUNS.items():
        model, *tricks = name.split("+")
        config = compose(*wordnet.words_of(settings))
        assert not tricks or (config["model"]["name"], list(config["trick"])) == (model, tricks)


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
@pytest.mark.parametrize("method", ["gcn", "gpt_gnn"])
def test_a_rival_fills_its_time_with_draws_from_its_space(method, tmp_path, monkeypatch):
    monkeypatch.setitem(graphs.FINAL, "easy", " ".join(EASY))
    monkeypatch.setenv("FARHOP_MIRROR", str(tmp_path))
    monkeypatch.setattr(rivals, "SECONDS", 20)
    monkeypatch.setattr(rivals, "PRETRAINING_SECONDS", 2)
    row = rivals.tuned(tmp_path, "easy", method, 0)
    members = [
        each for path in tmp_path.glob("*/*/result.json") for each in json.loads(path.read_bytes()).get("members", [])
    ]
    assert len(members) == int(row["trials"]) > 2
    assert float(row["valid"]) == pytest.approx(max(each["valid"] for each in members), abs=1e-5)
    assert all(("pretrained=" in each["member"]) == (method == "gpt_gnn") for each in members)


@pytest.mark.full
@pytest.mark.parametrize("name", hidden_nodes.TASKS)
def test_every_task_with_hidden_nodes_is_built_from_its_real_graph(name, mirror, monkeypatch):
    monkeypatch.setenv("FARHOP_MIRROR", str(mirror))
    task = hidden_nodes.TASKS[name](np.random.default_rng(0))
    assert len(task.nodes) == len(task.truth) == len(task.hidden) > task.edges.max()
    assert 0 < task.hidden.sum() < len(task.hidden)
