import numpy as np
import pytest
import torch
from helpers import compose, configured, metrics_of, slow, small_dataset
from safetensors.torch import load_file
from tables import predictions_in, write_graph

DAYS = np.arange(300)
TIME = "split=time", "dataset.time=joined", "dataset.edge_time=when", "train.epochs=4"
CARRIED = "dataset.weight=amount", "dataset.edge_values=rating", "dataset.directed=true", "features.scaling=standard"


def write(folder, scrambled_from=np.inf):
    """Generated. Node i joins on day i, so the usual cut-offs are days 180 and 240. Half of all edges come late."""
    dataset, random, other = small_dataset(), np.random.default_rng(0), np.random.default_rng(1)
    edges = dataset.graph.edges.copy()
    when = edges.max(axis=1) + random.integers(2, size=len(edges)) * random.integers(200, size=len(edges))
    on_edges = {"amount": random.lognormal(size=len(edges)), "rating": random.normal(size=len(edges))}
    on_edges["kind"] = random.choice(["pays", "owes"], len(edges))
    on_nodes = {
        "x": dataset.features[:, 0].copy(),
        "town": random.choice(["aaa", "bbb"], 300),
        "label": dataset.labels.copy(),
    }
    on_nodes["text"] = np.array([f"w{one} w{two}" for one, two in random.integers(10, 40, size=(300, 2))])
    is_late, is_new = when >= scrambled_from, scrambled_from <= DAYS
    edges[is_late] = other.integers(300, size=(is_late.sum(), 2))
    for columns, late in [(on_edges, is_late), (on_nodes, is_new)]:
        for name, values in columns.items():
            values[late] = (
                other.permutation(values[late]) * 7 if values.dtype.kind == "f" else other.permutation(values[late])
            )
            values[late] = "zzz" if name == "town" else values[late]
    first = np.datetime64("2021-01-01")
    return write_graph(
        folder,
        on_nodes | {"joined": (first + DAYS).astype(str)},
        edges,
        on_edges | {"when": (first + when).astype(str)},
    )


@pytest.mark.parametrize(
    "settings",
    [
        f"model=gamlp auto.tries=2 trick=correct_smooth dataset.max_columns=8 {' '.join(CARRIED)}",
        slow(f"model=sage train.fanouts=3 trick=rlu split.hide_valid=false {' '.join(CARRIED)}"),
        slow("model=hgt dataset.edge_type=kind dataset.weight=amount dataset.edge_values=rating"),
        slow("model=sagn dataset.edge_type=kind dataset.weight=amount"),
    ],
)
def test_nothing_after_the_test_cut_off_reaches_training_or_validation(settings, farhop, tmp_path):
    plain, scrambled = (
        farhop(*write(tmp_path / name, day), *TIME, *settings.split(), "predictions=true")
        for name, day in [("plain", np.inf), ("scrambled", 240)]
    )
    assert plain.result["split"] == {"train": 180, "valid": 60, "test": 60}
    assert metrics_of(plain.folder) == metrics_of(scrambled.folder)
    assert [plain.result[key] == scrambled.result[key] for key in ("valid", "choice", "not_applied")] == [True] * 3
    weights, others = (load_file(run.folder / "checkpoint.safetensors") for run in (plain, scrambled))
    assert all(torch.equal(weights[name], others[name]) for name in weights)
    ours, theirs = (list(predictions_in(run.folder).values()) for run in (plain, scrambled))
    assert ours[:240] == theirs[:240]
    assert ours[240:] != theirs[240:]
    again = farhop("task=predict", f"checkpoint={plain.folder}")
    assert predictions_in((tmp_path / again.out.strip()).parent) == predictions_in(plain.folder)


def test_nothing_after_the_validation_cut_off_reaches_the_loss(farhop, tmp_path):
    fixed = "model=gcn", "model.direction=both", "model.edge_weights=raw", *TIME, *CARRIED
    runs = [farhop(*write(tmp_path / str(day), day), *fixed) for day in (np.inf, 180, 170)]
    plain, hidden, seen = ([line["loss"] for line in metrics_of(run.folder)] for run in runs)
    assert plain == hidden != seen
    late = farhop(*write(tmp_path / "inf"), *fixed, "predictions=true", output=runs[0].output.name)
    assert late.result == runs[0].result
    assert len(predictions_in(late.folder)) == 300


@pytest.mark.full
def test_pretraining_sees_only_the_earliest_edges_and_its_encoder_fits(farhop, tmp_path):
    common = "model=gcn", *TIME, *CARRIED, "split.train_from=40%"
    brief = "task=pretrain", "pretrain.epochs=1", "pretrain.steps_per_epoch=2"
    plain, scrambled = (farhop(*write(tmp_path / str(day), day), *common, *brief) for day in (np.inf, 180))
    weights, others = (load_file(run.folder / "encoder.safetensors") for run in (plain, scrambled))
    assert all(torch.equal(weights[name], others[name]) for name in weights)
    assert farhop(*write(tmp_path / "inf"), *common, f"pretrained={plain.folder}").result["split"]["train"] == 60


def test_a_dated_table_is_split_by_time(farhop, tmp_path):
    dated = *write(tmp_path), *TIME[1:], "model=mlp", "refit=false"
    ours, asked = farhop(*dated).result, farhop(*dated, TIME[0]).result
    assert ours["protocol"] == asked["protocol"] == {"split": "time", "number": 0, "inductive": True}
    assert (ours["problem"], ours["test"]) == (asked["problem"], asked["test"])
    assert not farhop(*dated, "split.inductive=false").result["protocol"]["inductive"]
    assert farhop(*dated, "split.by_time=false").result["protocol"]["split"] == "random"


def test_cut_offs_that_leave_a_split_empty_are_explained_in_dates(farhop, tmp_path):
    error = farhop(*write(tmp_path), *TIME, "split.valid_from=2020-05-01").error
    assert "leave the train split empty" in error
    assert "from 2021-01-01 to 2021-10-27" in error


@pytest.mark.parametrize(
    ("sizes", "parts"), [([10, 20, 70], [10, 20, 70]), ([90, 4, 3, 3], [90, 4, 6]), ([50, 50], [60, 20, 20])]
)
def test_a_few_uneven_dates_still_give_three_parts(sizes, parts, tmp_path):
    columns = {"year": 2020 + np.arange(len(sizes)).repeat(sizes), "label": ["a", "b"] * 50}
    files = write_graph(tmp_path, columns, np.c_[np.arange(99), np.arange(1, 100)])
    dataset = configured(compose(*files, "dataset.time=year", "model=label_propagation")).setup.dataset
    assert [len(dataset.train), len(dataset.valid), len(dataset.test)] == parts
