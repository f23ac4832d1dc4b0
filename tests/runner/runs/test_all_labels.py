"""The final model, which learns from every label. All graphs here are generated."""

import shutil

import numpy as np
import pytest
from helpers import EASY, assert_close, slow, small_dataset
from safetensors.torch import load_file
from tables import accuracy, predictions_in, write_graph, write_tables

from farhop.runner import run
from farhop.runner.storage.fitted_inputs import FittedInputs

SINGLE = "split.cross_validate=false", "auto.tries=1"
QUIET = "wandb.mode=disabled", "device=cpu"


def tables(*arguments, **options):
    return *write_tables(*arguments, **options), "dataset.label=topic"


def predicted(farhop, folder, *settings):
    done = farhop("task=predict", f"checkpoint={folder}", *settings)
    assert done.code == 0, done.err
    return predictions_in((done.output.parent / done.out.strip()).parent)


def assert_same(ours, theirs):
    assert {node: row["prediction"] for node, row in ours.items()} == {n: r["prediction"] for n, r in theirs.items()}
    assert_close(*([float(each[node]["confidence"]) for node in ours] for each in (ours, theirs)), 1e-4)


def write_drift(folder, nodes=600):
    """The price follows `old` until year 80, and `new` from then on. The last ten years have no price."""
    random = np.random.default_rng(0)
    year, size = np.arange(nodes) * 110 // nodes, random.normal(size=nodes)
    era = np.where(year >= 80, "new", "old")
    price = (np.where(year >= 80, 3 - size, size) + 0.1 * random.normal(size=nodes)).round(3)
    columns = {"year": year, "size": size.round(3), "era": era, "label": np.where(year < 100, price, None)}
    return write_graph(folder, columns, random.integers(nodes, size=(nodes * 2, 2))), price, year >= 100


def test_the_final_model_has_seen_the_latest_dates(farhop, tmp_path):
    files, price, is_future = write_drift(tmp_path)
    done = farhop(*files, "dataset.time=year", "split=time", "model=mlp", "predictions=true", "train.select=score")
    assert done.result["test"] < 0
    assert "learnt from all 546" in done.err

    def r2(rows):
        answers = np.array([float(row["prediction"]) for row in rows.values()])
        return 1 - np.square(answers - price)[is_future].mean() / price[is_future].var()

    assert r2(predictions_in(done.folder)) == pytest.approx(r2(predicted(farhop, done.folder)), abs=1e-5)
    assert r2(predictions_in(done.folder)) > 0.7
    assert r2(predicted(farhop, done.folder, "refit=false")) < 0


def test_labelled_nodes_keep_the_answers_that_were_scored(farhop, tmp_path):
    settings = *tables(tmp_path), *SINGLE, "model=gcn", "train.epochs=20", "predictions=true"
    done, plain = farhop(*settings), farhop(*settings, "refit=false")
    assert [done.result[key] for key in ("valid", "test")] == [plain.result[key] for key in ("valid", "test")]
    assert len(FittedInputs.read(done.folder / "final").train) == 200
    assert not (plain.folder / "final").exists()
    ours, theirs = (list(predictions_in(each.folder).items()) for each in (done, plain))
    assert_same(dict(ours[:200]), dict(theirs[:200]))
    assert sum(one != other for one, other in zip(ours[200:], theirs[200:], strict=True)) > 80
    assert_same(predicted(farhop, done.folder), dict(ours))
    # A student that this run teaches must not learn the test labels from it.
    stored = (load_file(each.folder / "scores.safetensors")["log_probabilities"] for each in (done, plain))
    assert next(stored).equal(next(stored))


@pytest.mark.parametrize("labelled", [200, 300])
@pytest.mark.parametrize(
    "settings",
    [
        "model=gamlp trick=rlu model.labels=cross_fitted",
        slow("model=mlp trick=distill trick.distill.teacher=sgc"),
        slow("model=trees trick=[sle,correct_smooth]"),
        slow("model=gcn trick=scr trick.scr.warmup=1"),
        slow("model=gbp trick=mcr trick.mcr.warmup=1"),
        slow("model=sage trick=distill train.fanouts=3"),
        slow("model=linkx"),
        slow("model=label_propagation"),
        slow("model=ensemble model.members=[gcn,trees] trick=correct_smooth"),
        slow("model=gcn split.hide_valid=true features.scaling=standard"),
    ],
)
def test_every_kind_of_run_gets_a_final_model_that_can_be_moved(settings, labelled, farhop, tmp_path):
    files = tables(tmp_path / "graph", labelled=labelled)
    done = farhop(*files, *settings.split(), "auto.tries=1", "train.epochs=15", "predictions=true")
    folder = shutil.move(done.folder, tmp_path / "moved")
    shutil.rmtree(folder / "inner", ignore_errors=True)
    assert len(FittedInputs.read(folder / "final").train) == labelled
    assert_same(predicted(farhop, folder), predictions_in(folder))
    assert accuracy(predictions_in(folder), range(200, 300)) > 0.5


def test_the_final_model_stops_where_the_scored_one_was_best_and_can_resume(farhop, tmp_path, interrupt, steps):
    command = *tables(tmp_path), *SINGLE, "model=mlp", "train.epochs=40", "train.select=score", "predictions=true"
    whole = farhop(*command)
    best = whole.result["stages"][0]["best_epoch"]
    assert 2 < best < 40
    assert len(steps) == 40 + best
    interrupt(42)
    assert farhop(*command, output="out").code == 143
    assert not list(tmp_path.glob("out/*/predictions.csv"))
    assert predictions_in(farhop(*command, output="out").folder) == predictions_in(whole.folder)
    farhop(*command, output="out")
    assert len(steps) == 2 * (40 + best)


def test_benchmarks_pay_nothing(farhop, tmp_path, steps):
    assert not (farhop(*EASY, "model=sgc", "train.epochs=3").folder / "final").exists()
    graph = small_dataset()
    arrays = {key: getattr(graph, key) for key in ("features", "labels", "train", "valid", "test")}
    run(graph.graph.edges, "model=sgc", "model.direction=undirected", "train.epochs=3", *QUIET, **arrays)
    assert len(steps) == 6


def test_a_search_leaves_the_final_model_to_its_winners_command(farhop, tmp_path):
    search = "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "train.lr=interval(0.01,0.1)"
    done = farhop(*search, *tables(tmp_path), *SINGLE, "model=sgc", "train.epochs=3", output="out")
    assert (done.code, list(tmp_path.glob("out/*/final"))) == (0, [])
    command = next(line for line in done.out.splitlines() if "experiment=" in line).split()
    assert farhop(*command[command.index("farhop") + 1 :], output="out").code == 0
    assert len(list(tmp_path.glob("out/*/final"))) == 1


@pytest.mark.parametrize("settings", ["model.labels=cross_fitted trick=rlu", slow("model=trees trick=sle")])
@pytest.mark.parametrize("labels", ["stored", "new"])
def test_the_order_of_the_rows_changes_no_prediction(settings, labels, farhop, tmp_path):
    folder = farhop(*tables(tmp_path / "sorted"), *SINGLE, *settings.split(), "train.epochs=15").folder
    shuffled = tables(tmp_path / "shuffled", np.random.default_rng(0).permutation(300))
    assert_same(*(predicted(farhop, folder, *files, f"predict.labels={labels}") for files in ((), shuffled)))


@pytest.mark.parametrize(
    "settings",
    [
        "model.labels=cross_fitted",
        "model=ensemble model.members=[trees,label_propagation]",
        slow("model=trees"),
        slow("model=sgc trick=correct_smooth trick.correct_smooth.keep=last"),
    ],
)
def test_a_model_that_reads_labels_predicts_on_a_graph_without_any(settings, farhop, tmp_path):
    folder = farhop(*tables(tmp_path / "old"), *SINGLE, *settings.split(), "train.epochs=30").folder
    other = tables(tmp_path / "other", prefix="m", labelled=0)
    assert accuracy(predicted(farhop, folder, *other), range(200, 300), prefix="m") > 0.8
