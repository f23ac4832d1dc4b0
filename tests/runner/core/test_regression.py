import json
import shlex

import numpy as np
import pytest
import torch
from helpers import MODELS, slow, trained
from safetensors.torch import load_file
from tables import predictions_in, prices, read, write_prices

from farhop.data import Dataset, FarhopError, Graph
from farhop.runner import run

SIZE, PRICE, EDGES = prices()
PRICES = Dataset(
    graph=Graph(EDGES, 400, undirected=True), features=SIZE[:, None], labels=PRICE, num_classes=1, target_kind="number"
)
QUICK = "model=mlp", "train.epochs=30"


@pytest.mark.parametrize(
    "model", [name if name in ("gamlp", "sage", "label_propagation") else slow(name) for name in MODELS]
)
def test_every_model_regresses(model):
    # A model that only averages over neighbours loses most of the node's own size.
    least = 0.3 if model in ("gamlp", "mlp") else 0.02
    assert trained(PRICES, f"model={model}", "train.epochs=80", "features.scaling=none")[0].test > least


@pytest.mark.full
@pytest.mark.parametrize(
    "settings", ["model=mlp trick=correct_smooth", "model=gamlp model.labels=cross_fitted model.input_dropout=0"]
)
def test_known_labels_add_what_the_features_lack(settings):
    assert trained(PRICES, *QUICK)[0].test < 0.7 < trained(PRICES, *settings.split(), "train.epochs=80")[0].test


@pytest.mark.parametrize(
    "settings",
    [
        "trick=distill trick.distill.keep=last",
        "trick=scr trick.scr.warmup=0",
        "trick=mcr trick.mcr.warmup=0 trick.mcr.target=views trick.mcr.decay=0 trick.mcr.views=2",
    ],
)
def test_tricks_act_on_numbers(settings):
    plain, changed = (trained(PRICES, *QUICK, *each)[0] for each in ([], settings.split()))
    assert plain.test != changed.test > 0.4


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("trick=rlu", "rlu needs classes"),
        ("trick=sle", "sle needs classes"),
        ("metric=accuracy", "Use r2, rmse or mae"),
        ("train.class_weight=balanced", "is for classes"),
        ("split=per_class", "this task is regression"),
    ],
)
def test_what_needs_classes_is_refused(setting, cause, steps):
    with pytest.raises(FarhopError, match=cause):
        trained(PRICES, *QUICK, setting)
    assert not steps


def test_errors_are_in_the_users_units_and_lower_is_better(farhop, tmp_path):
    settings = "model=mlp", "metric=rmse", "split.cross_validate=false"
    grid = farhop("-m", *write_prices(tmp_path), *settings, "train.epochs=1,30", "predictions=true")
    assert "taken as a number" in grid.err
    (worse, _), (better, folder) = sorted(zip(grid.results, grid.folders, strict=True), key=lambda run: -run[0]["test"])
    assert (worse["settings"]["train.epochs"], better["higher_is_better"]) == (1, False)
    assert "Best on validation: mlp train.epochs=30. On test against mlp train.epochs=1: +" in grid.out
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    assert better["valid"] == pytest.approx(min(json.loads(line)["valid"] for line in lines))

    rows = predictions_in(folder, "scored_nodes.csv")
    errors = [float(row["label"]) - float(row["prediction"]) for row in rows.values() if row["split"] == "test"]
    assert better["test"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert 400 < better["test"] < 700 < better["constant"]["test"]
    assert predictions_in(folder)["n3"] == {"prediction": rows["n3"]["prediction"], "confidence": ""}


def test_predicting_numbers_on_the_same_and_on_a_changed_graph(farhop, tmp_path):
    def predicted(*settings):
        folder = (tmp_path / farhop("task=predict", *settings).out.strip()).parent
        return np.array([row["prediction"] for row in predictions_in(folder).values()], float)

    table = write_prices(tmp_path)
    first, second = farhop(*table, *QUICK, "trick=correct_smooth", "runs=2").folders
    own = [load_file(folder / "scores.safetensors")["values"].numpy() for folder in (first, second)]
    assert predicted(f"checkpoint={first}") == pytest.approx(own[0])
    assert predicted(f"checkpoint=[{first},{second}]") == pytest.approx(np.mean(own, axis=0))
    student = farhop(*table, *QUICK, "trick=distill", f"trick.distill.teacher={first}")
    assert student.result["test"] > 0.4
    unlabelled = write_prices(tmp_path / "new", lambda price: [None] * len(price))
    assert predicted(f"checkpoint={first}", *unlabelled) == pytest.approx(own[0])
    assert "no probabilities" in farhop("task=predict", f"checkpoint={first}", "predict.probabilities=true").error


def test_test_targets_change_no_weight(tmp_path):
    def weights(labels):
        split = {"train": np.arange(0, 400, 2), "valid": np.arange(1, 400, 4), "test": np.arange(3, 400, 4)}
        settings = "model=gamlp", "train.epochs=5", "trick=[distill,scr,correct_smooth]", "wandb.mode=disabled"
        (result,) = run(EDGES, *settings, f"output={tmp_path}", features=SIZE[:, None], labels=labels, **split)
        return result["test"], load_file(result["folder"] / "checkpoint.safetensors")

    (score, plain), (other, scrambled) = map(
        weights, [PRICE, np.where(np.arange(400) % 4 == 3, -9 * PRICE[::-1], PRICE)]
    )
    assert score != other
    assert all(torch.equal(plain[name], scrambled[name]) for name in plain)


@pytest.mark.parametrize(
    ("cells", "settings", "kind", "said"),
    [
        ([f"{n / 7:.3f}" for n in range(200)], [], "number", "target_kind=classes"),
        ([f'"{n},25"' for n in range(200)], ["decimal=comma"], "number", "target_kind=classes"),
        ([n**2 for n in range(200)], [], "number", "target_kind=classes"),
        ([n % 30 / 4 for n in range(200)], [], "number", "target_kind=classes"),
        ([n % 30 / 4 for n in range(200)], ["target_kind=classes"], "classes", ""),
        ([n % 40 for n in range(200)], [], "classes", "target_kind=number"),
        ([n % 9 / 2 for n in range(200)], [], "classes", "target_kind=number"),
        ([n % 5 for n in range(200)], ["target_kind=number"], "number", ""),
        ([n % 2 for n in range(200)], [], "classes", ""),
    ],
)
def test_which_columns_are_numbers(cells, settings, kind, said, workspace, tmp_path, capsys):
    nodes = "id,topic\na,\nb,NA\nc,-999\n" + "".join(f"n{index},{cell}\n" for index, cell in enumerate(cells))
    settings = "unlabelled=-999", "check_graph=false", *settings
    dataset = read(workspace, tmp_path, *settings, nodes=nodes, edges="source,target\na,b\n")
    assert (dataset.target_kind, dataset.is_labelled().tolist()) == (kind, [False] * 3 + [True] * 200)
    told = capsys.readouterr().err
    assert said in told if said else "target_kind" not in told
    if kind == "number":
        assert dataset.labels[3:].tolist() == [float(str(cell).strip('"').replace(",", ".")) for cell in cells]


def test_a_stray_word_among_the_numbers_is_named(workspace, tmp_path):
    nodes = "id,topic\na,soon\n" + "".join(f"n{index},{index / 7:.2f}\n" for index in range(200))
    with pytest.raises(FarhopError, match=r"line 2: 'soon' in column topic is no number. Correct the cell\."):
        read(workspace, tmp_path, nodes=nodes, edges="source,target\na,n1\n")


def test_input_dropout_is_tried_without_unless_it_is_set(farhop, tmp_path):
    settings = *write_prices(tmp_path), "model=sage", "train.epochs=20"
    assert "plain+no_input_dropout" in farhop(*settings, "auto.tries=2").result["choice"]["valid"]
    settings += ("auto.tries=1",)
    assert list(farhop(*settings).result["choice"]["valid"]) == ["plain+no_input_dropout", "plain+input_dropout"]
    assert farhop(*settings, "model.input_dropout=0.5").result["choice"]["valid"] == {}


@pytest.mark.full
def test_a_search_minimises_an_error(farhop, tmp_path):
    settings = (
        *write_prices(tmp_path),
        "model=mlp",
        "metric=mae",
        "train.epochs=9",
        "train.lr=tag(log,interval(1e-5,0.01))",
    )
    search = farhop("-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", *settings)
    scores = [result["valid"] for result in search.results]
    assert farhop(*shlex.split(search.out.splitlines()[-1])[1:]).result["valid"] == min(scores) < max(scores)


@pytest.mark.full
def test_positions_are_drawn_by_the_targets_quarters(farhop, tmp_path, unrendered):
    folder = farhop(*write_prices(tmp_path), "model=gat_eda", "train.epochs=1").folder
    assert farhop("task=explain", f"checkpoint={folder}").code == 0
    assert {row["class"] for row in predictions_in(folder / "explain", "positions.csv").values()} == set("1234")


@pytest.mark.full
@pytest.mark.parametrize(("label", "least"), [("election", 0.68), ("unemployment", 0.75)])
def test_us_county(label, least, farhop, mirror):
    files = (f"dataset.{name}={mirror}/us_county/{name}.csv" for name in ("nodes", "edges"))
    assert (
        farhop("dataset=table", *files, f"dataset.label={label}", "model=sage", "trick=correct_smooth").result["valid"]
        > least
    )
