"""`transform=` in runs. All graphs here are generated, apart from Cora."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from helpers import EASY, assert_close, compose, configured, metrics_of, small_dataset
from own_code import write
from tables import predictions_in, write_tables

from farhop.data import FarhopError, Graph
from farhop.runner import load_dataset, run

BRIEF = "train.epochs=5", "auto.tries=1"
SGC = *EASY, "model=sgc", *BRIEF
QUIET = "wandb.mode=disabled", "device=cpu"
ALL = "transform=[edge_noise,label_noise,feature_noise,random_walk,laplacian]"
OWN = "--config-dir=mine", "transform=widen"
WIDEN = """
from dataclasses import replace
import numpy as np

def widen(data, seed, columns: int):
    data.features[:, 0] += 1
    extra = np.random.default_rng(seed).normal(size=(data.graph.num_nodes, columns))
    return replace(data, features=np.c_[data.features, extra])

def shift(data):
    return replace(data, labels=(data.labels + 1) % data.num_classes)

def idle(data):
    import torch
    torch.rand(5), np.random.rand(5)
    return data
"""


@pytest.fixture
def own(mine):
    write(mine / "changes.py", WIDEN)
    write(mine / "transform/widen.yaml", "widen: {_target_: changes.widen, columns: 3}")
    return mine


def setup_of(*overrides, dataset=None, seed=0):
    return configured(compose("device=cpu", "model=sgc", *overrides), dataset or small_dataset()).for_seed(seed).setup


def predicted(farhop, folder, *settings):
    done = farhop("task=predict", f"checkpoint={folder}", *settings)
    assert done.code == 0, done.err
    return predictions_in((done.output.parent / done.out.strip()).parent)


def test_noise_follows_the_seed_and_not_the_model():
    first, other_model, second = setup_of(ALL), setup_of(ALL, "model=mlp"), setup_of(ALL, seed=1)
    assert first.key == other_model.key == second.key
    assert first.dataset.key == other_model.dataset.key
    assert first.dataset.graph.key != second.dataset.graph.key
    assert (first.dataset.labels != second.dataset.labels).any()
    assert first.dataset.features.shape == (300, 8 + 16 + 16)
    fixed = [setup_of("transform=edge_noise", "transform.edge_noise.seed=1", seed=seed) for seed in (0, 5)]
    assert {each.dataset.graph.key for each in fixed} == {second.dataset.graph.key}
    others = setup_of(), setup_of(ALL, "transform.edge_noise.share=0.3"), setup_of("transform=edge_noise")
    assert len({each.key for each in (first, fixed[0], *others)}) == 5


def test_a_transform_leaves_the_trainings_random_numbers_alone(farhop, own):
    idle = "transform=edge_noise", "transform.edge_noise.share=0", "+transform.idle._target_=changes.idle"
    plain, changed = (farhop(*EASY, "model=gcn", *BRIEF, "--config-dir=mine", *words) for words in [(), idle])
    assert metrics_of(plain.folder) == metrics_of(changed.folder)
    assert changed.result["settings"]["transform"] == "edge_noise+idle"
    assert changed.result["settings"]["transform.edge_noise.share"] == 0


def test_folds_and_the_final_model_share_the_noise_and_no_test_label_has_any():
    clean = small_dataset().without_split()
    for seed in (0, 1):
        setup = setup_of("transform=label_noise", "transform.label_noise.share=1", dataset=clean, seed=seed)
        assert len(setup.folds) == 4
        for each in (*setup.folds, setup.with_all_labels(keeps_encoding=False)):
            assert_close(np.flatnonzero(each.dataset.labels == clean.labels), setup.dataset.test)
            assert_close(each.dataset.labels, setup.dataset.labels)
        assert_close(setup.dataset.test, setup_of(dataset=clean, seed=seed).dataset.test)
        assert_close(setup.evaluator._labels["test"], clean.labels[setup.dataset.test])
        assert_close(setup.evaluator._labels["valid"], setup.dataset.labels[setup.evaluator.valid_nodes])


def test_label_noise_changes_neither_the_default_metric_nor_the_positive_class():
    rare = replace(small_dataset(), labels=np.arange(300) % 10 > 0, num_classes=2)
    evaluator = setup_of("transform=label_noise", "transform.label_noise.share=0.5", dataset=rare).evaluator
    assert (evaluator.metric.name, evaluator.positive) == ("average_precision", 0)


@pytest.mark.parametrize(
    "words",
    [("model=ensemble", "model.members=[sgc,mlp]"), ("model=mlp", "trick=distill", "trick.distill.teacher=sgc")],
)
def test_members_and_teachers_learn_the_noisy_labels(farhop, words):
    done = farhop(
        *EASY, *words, "train.epochs=30", "auto.tries=1", "transform=label_noise", "transform.label_noise.share=1"
    )
    inner = [json.loads(path.read_text()) for path in done.folder.glob("inner/*/result.json")]
    assert {each["data"] for each in inner} == {done.result["data"]}
    assert max(each["test"] for each in inner if "test" in each) < 0.25


def test_hidden_nodes_do_not_reach_training_through_the_walks(tmp_path):
    dataset = small_dataset()
    edges = dataset.graph.edges
    without = replace(dataset, graph=Graph(edges[~np.isin(edges, dataset.test).any(axis=1)], 300))

    def losses(*words):
        words = "model=mlp", *BRIEF, "transform=[feature_noise,random_walk]", "features.scaling=standard", *words
        results = (run(each, *words, *QUIET, "refit=false", f"output={tmp_path}")[0] for each in (dataset, without))
        return [metrics_of(result["folder"]) for result in results]

    first, second = losses("split.inductive=true")
    assert first == second
    first, second = losses()
    assert first != second


def test_what_could_reveal_hidden_nodes_is_refused(farhop, own):
    assert "transform=random_walk" in farhop(*SGC, "transform=laplacian", "split.inductive=true").error
    assert "+transform.widen.inductive=true" in farhop(*SGC, *OWN, "split.inductive=true").error
    assert farhop(*SGC, *OWN, "split.inductive=true", "+transform.widen.inductive=true").code == 0


def test_mistakes_are_named(farhop, own):
    assert "a test label" in farhop(*SGC, "--config-dir=mine", "+transform.shift._target_=changes.shift").error
    assert "needs transform=edge_noise" in farhop(*SGC, "transform.edge_noise.share=0.1").error
    assert (
        "transform.edge_noise.share=2 is not"
        in farhop(*SGC, "transform=edge_noise", "transform.edge_noise.share=2").error
    )
    assert "more than 400 nodes" in farhop(*SGC, "transform=laplacian", "transform.laplacian.width=400").error


def test_an_own_transform_starts_from_the_same_data_for_each_seed_and_its_code_names_the_run(farhop, own):
    both, alone = farhop(*SGC, *OWN, "runs=2"), farhop(*SGC, *OWN, "seed=1", output="runs")
    assert both.results[0]["data"] != both.results[1]["data"] == alone.result["data"]
    folder = alone.folder
    assert len(predicted(farhop, folder, "--config-dir=mine")) == 400
    assert "which no config here names" in farhop("task=predict", f"checkpoint={folder}").error
    write(own / "changes.py", WIDEN.replace("+= 1", "+= 2"))
    assert "changes.py has changed" in farhop("task=predict", f"checkpoint={folder}", "--config-dir=mine").error
    assert len(farhop(*SGC, *OWN, "seed=1", output="runs").folders) == 2


def test_a_pyg_transform_needs_only_its_name(farhop):
    pytest.importorskip("torch_geometric")
    words = "+transform.pe._target_=torch_geometric.transforms.AddRandomWalkPE", "+transform.pe.walk_length=5"
    assert farhop(*SGC, *words).result["parameters"] == (16 + 5 + 1) * 4


def test_a_run_predicts_and_is_explained_with_its_transforms(farhop, unrendered):
    done = farhop(*EASY, "model=gcn", *BRIEF, ALL, "seed=3", "predictions=true")
    ours, stored = predicted(farhop, done.folder), predictions_in(done.folder)
    assert_close(*([float(each[node]["confidence"]) for node in stored] for each in (ours, stored)), 1e-3)
    assert farhop("task=explain", f"checkpoint={done.folder}").code == 0
    assert "on a changed graph" in farhop("task=predict", f"checkpoint={done.folder}", *EASY, "dataset.seed=1").error


def test_a_final_model_walks_on_another_graph(farhop, tmp_path):
    words = "dataset.label=topic", "model=mlp", *BRIEF, "transform=[label_noise,random_walk]", "predictions=true"
    done = farhop(*write_tables(tmp_path), *words, "features.scaling=standard")
    assert (done.folder / "final/result.json").exists()
    ours, stored = predicted(farhop, done.folder), predictions_in(done.folder)
    assert_close(*([float(each[node]["confidence"]) for node in stored] for each in (ours, stored)), 1e-3)
    (tmp_path / "other").mkdir()
    assert "m0" in predicted(farhop, done.folder, *write_tables(tmp_path / "other", prefix="m"))


def test_a_config_from_before_transforms_predicts_without_any(farhop):
    path = (folder := farhop(*SGC).folder) / "config.yaml"
    expected = predicted(farhop, folder)
    path.write_text(
        yaml.dump({k: v for k, v in yaml.safe_load(path.read_text()).items() if k not in ("transform", "metrics")})
    )
    assert predicted(farhop, folder, "transform=laplacian") == expected


def test_an_encoder_is_pretrained_on_the_transformed_data(farhop):
    words, brief = (
        (*EASY, "model=gcn", "auto.tries=1"),
        ("task=pretrain", "pretrain.epochs=1", "pretrain.steps_per_epoch=2"),
    )
    chosen = "transform=[edge_noise,random_walk]"
    encoder = f"pretrained={farhop(*words, *brief, chosen).folder}"
    assert farhop(*words, chosen, encoder, "train.epochs=2").code == 0
    assert "reads 32 features" in farhop(*words, encoder).error
    other = "finetune.other_features=true", "split.inductive=true", "seed=1"
    assert "has seen nodes" in farhop(*words, chosen, encoder, *other).error
    hiding = f"pretrained={farhop(*words, *brief, chosen, 'split.inductive=true').folder}"
    assert farhop(*words, chosen, hiding, "split.inductive=true", "train.epochs=2").code == 0


def test_a_sweep_draws_a_noise_curve(farhop):
    done = farhop("-m", *EASY, *BRIEF, "model=sgc,mlp", "transform=edge_noise", "transform.edge_noise.share=0,0.5,1")
    assert len({result["setup"] for result in done.results}) == 3
    assert (done.output / "figures/transform.edge_noise.share.pdf").exists()


def test_the_command_replaces_an_experiments_transforms(farhop, mine):
    write(mine / "experiment/noisy.yaml", "# @package _global_\ntransform: {idle: {_target_: none.such}}")
    done = farhop(*SGC, "--config-dir=mine", "experiment=noisy", "transform=label_noise")
    assert done.result["settings"]["transform"] == "label_noise"


def test_a_loaded_dataset_trains_as_its_name_does(mirror, tmp_path):
    words = "model=gcn", *BRIEF, *QUIET, f"output={tmp_path}", f"mirror={mirror}"
    cora = load_dataset("cora", f"mirror={mirror}")
    assert (len(cora.train), len(cora.fixed_splits)) == (140, 10)
    (ours,), (named,) = run(cora, *words), run(None, "dataset=cora", *words)
    assert metrics_of(ours["folder"]) == metrics_of(named["folder"])


def test_a_dataset_is_loaded_with_the_split_and_transforms_asked_for():
    clean = load_dataset("synthetic", *EASY[1:])
    noisy = load_dataset("synthetic", *EASY[1:], "split=random", "transform=label_noise")
    assert (len(clean.train), len(noisy.train), (clean.labels != noisy.labels).sum()) == (80, 240, 64)
    with pytest.raises(FarhopError, match="Did you mean cora"):
        load_dataset("corra")
