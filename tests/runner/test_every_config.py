"""Tests that iterate over the real configs, so that a new model, trick or experiment is covered at once."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from helpers import (
    EASY,
    EXPERIMENTS,
    MODELS,
    TRAINABLE,
    TRICKS,
    as_written,
    compose,
    metrics_of,
    pairs,
    slow,
    small_dataset,
    write_ogb,
)
from safetensors.torch import load_file

from farhop.runner.config import catalog
from farhop.runner.config.candidates import candidates_of
from farhop.runner.config.invocation import as_job
from farhop.runner.reproduction.checks import reference_of
from farhop.runner.reproduction.dry_run import at_official_size
from farhop.runner.reproduction.official import official_of

QUICK = (*EASY, "train.epochs=20")
FEW_HOPS = "model.hops=2"
CHANCE = 0.25
# The features alone allow about 0.9, and with dataset.noise=3 about 0.5.
LEARNT = 0.7
# Of a model's candidates.
FIRST_ALONE = [], ["plain"], ["few_labels"]


def shallow(model):
    if model == "sagn":
        return [FEW_HOPS, "train.lr=0.03"]
    if model == "polynormer":
        return ["model.layers=2", "model.dropout=0.1", "model.global_dropout=0.1"]
    if model in ("gcnii", "gat"):
        return ["model.layers=4" if model == "gcnii" else "train.lr=0.02"]
    return [FEW_HOPS] if model != "gbp" and "hops" in compose(f"model={model}")["model"] else []


ON_HOPS = ["gamlp", "gbp", "mlp", "s2gc", "sagn", "sgc", "sign"]
ACTING = [name for name in TRICKS if name != "none"]


# Each trick meets both kinds of view.
@pytest.mark.parametrize(
    ("model", "trick"), [*pairs(ON_HOPS, ACTING), *pairs([name for name in TRAINABLE if name not in ON_HOPS], ACTING)]
)
def test_every_model_learns_from_the_graph_under_every_trick_and_the_trick_acts(model, trick, farhop):
    settings = *EASY, "dataset.noise=3", "train.epochs=40", f"model={model}", *shallow(model), "auto.tries=1"
    kept = [] if trick in ("scr", "mcr") else [f"trick.{trick}.keep=last"]
    plain = farhop(*settings, output="out").folder
    (tricked,) = set(farhop(*settings, f"trick={trick}", *eager(trick), *kept, output="out").folders) - {plain}
    assert what_happened(tricked) != what_happened(plain)
    for folder, sees_graph in [(plain, model != "mlp"), (tricked, model != "mlp" or trick == "correct_smooth")]:
        test = json.loads((folder / "result.json").read_text())["test"]
        assert test > LEARNT if sees_graph else CHANCE + 0.1 < test < LEARNT - 0.1


def eager(trick):
    """In a run this short, some models are not yet confident about any node."""
    lowered = {"rlu": ["threshold"], "sle": ["threshold"], "scr": ["threshold", "final_threshold"]}
    settings = [f"trick.{trick}.{key}=0.4" for key in lowered.get(trick.replace("mcr", "scr"), [])]
    return settings + [f"trick.{trick}.stages=2"] * (trick in ("rlu", "sle"))


def what_happened(folder):
    return metrics_of(folder)[-1]["loss"], scores(folder).shape, scores(folder).sum()


def scores(folder):
    return load_file(folder / "scores.safetensors")["log_probabilities"].float()


@pytest.mark.parametrize(
    "overrides",
    [
        "model=label_propagation",
        "model=label_propagation trick=correct_smooth",
        "model.attention=jk model.residual=true model.batch_norm=all",
        "model.attention=smoothing",
        "model.labels=published trick=rlu trick.rlu.stages=2 train.batch_size=64 train.epochs=10",
        "model.labels=attention trick=sle train.pool=all",
        "model.labels=cross_fitted model.label_folds=3 trick=rlu",
        "model=sagn model.labels=cross_fitted model.label_folds=3",
        "model=sage model.aggregator=gcn",
        "model=sage model.aggregator=pool model.input_layer=true model.output_layer=true model.norm=layer",
        "model=jknet model.jump=lstm model.conv=gat train.precision=bfloat16",
        "model=phgcn model.blur=wide_taps train.precision=bfloat16",
        "model=phgcn model.global_attention=exact",
        "model=gcnii model.layers=4 train.precision=bfloat16 train.select=loss metric=macro_f1",
        "features.dtype=float16",
        "features.scaling=standard train.precision=bfloat16 model.batch_norm=all model.output_layers=3",
        "model=sagn train.precision=bfloat16",
        "model=gcn train.precision=bfloat16",
        "trick=[rlu,distill,mcr,correct_smooth]",
        "model=gcn trick=[sle,distill,scr,correct_smooth]",
    ],
)
@pytest.mark.full
def test_variants_and_stacks_learn(overrides, farhop):
    assert farhop(*QUICK, *overrides.split(), "auto.tries=1").result["test"] > LEARNT


@pytest.mark.parametrize(
    ("model", "perturbation"), pairs(["gamlp", "sgc", "gcn", "phgcn", "mlp"], ["drop_node", "drop_edge"])
)
def test_every_kind_of_view_learns_from_perturbed_graphs(model, perturbation, farhop):
    settings = [f"trick.scr.{setting}" for setting in (f"perturbation={perturbation}", "views=2", "target=views")]
    assert (
        farhop(*QUICK, f"model={model}", *shallow(model), "trick=scr", *eager("scr"), *settings).result["test"] > LEARNT
    )


@pytest.mark.parametrize(
    ("model", "trick"),
    pairs(
        ["model=gcn", "model.labels=published model.hops=2 auto.tries=2"], [*TRICKS, "[rlu,distill,mcr,correct_smooth]"]
    ),
)
def test_scrambled_test_labels_change_no_prediction(model, trick, farhop, tmp_path):
    dataset, runs = small_dataset(), []
    scrambled = dataset.labels.copy()
    scrambled[dataset.test] = np.random.default_rng(0).permutation(scrambled[dataset.test])
    for name, labels in [("true", dataset.labels), ("scrambled", scrambled)]:
        write_ogb(tmp_path / name, "ogbn-arxiv", dataset, labels)
        settings = f"mirror={name}", f"trick={trick}", *eager(trick), "train.epochs=10", "predictions=true"
        runs.append(farhop("dataset=ogbn-arxiv", *model.split(), *settings))
    true, scrambled = runs
    assert (true.folder / "predictions.csv").read_text() == (scrambled.folder / "predictions.csv").read_text()
    assert torch.equal(scores(true.folder), scores(scrambled.folder))
    assert true.result["test"] > scrambled.result["test"] + 0.2


@pytest.mark.full
@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_on_a_real_graph_with_its_defaults(model, farhop, mirror):
    """Some fast paths begin only at sizes that the generated graphs do not reach."""
    assert farhop("dataset=cora", f"mirror={mirror}", f"model={model}", "train.epochs=2").result["status"] == "finished"


def ogb_experiments(always):
    """Most repeat a recipe with other numbers. `make test-full` trains all."""
    names = [name for name in EXPERIMENTS if name.startswith("ogbn-")]
    return [name if re.search(always, name) else slow(name) for name in names]


@pytest.mark.parametrize("experiment", [name for name in EXPERIMENTS if not name.startswith("ogbn-")])
@pytest.mark.full
def test_every_small_experiment_runs_on_its_dataset(experiment, farhop, request):
    name, config = experiment.partition("/")[0], compose(f"experiment={experiment}")
    files = [f"mirror={request.getfixturevalue('mirror')}"] if "url" in config["dataset"] else []
    if "nodes" in config["dataset"]:
        files = [f"dataset.{key}={request.getfixturevalue('mirror')}/{name}/{key}.csv.gz" for key in ("nodes", "edges")]
    small = [f"model.{key}={value}" for key, value in [("layers", 2), ("hidden", 8)] if key in config["model"]]
    result = farhop(f"experiment={experiment}", *files, *small, "train.epochs=1").result
    assert (result["dataset"], result["model"], result["tricks"]) == (
        name,
        config["model"]["name"],
        list(config["trick"]),
    )


@pytest.mark.parametrize(
    "experiment",
    ogb_experiments("arxiv/(label|structure)|(products/gamlp_rlu_scr|mag/sagn_sle|M/gamlp_rlu|giant_sagn_mcr_cs)$"),
)
def test_every_experiment_runs_on_a_generated_graph_in_its_layout(experiment, farhop, tmp_path):
    name, config = experiment.partition("/")[0], compose(f"experiment={experiment}")
    write_ogb(tmp_path / "mirror", name, small_dataset())
    np.save(tmp_path / "X.all.xrt-emb.npy", small_dataset(features=24).features)
    narrow = ["model.hidden=32", "train.lr=0.03"] if "hidden" in config["model"] else []
    brief = ["dataset.fill.embedding.steps=2"] if "fill" in config["dataset"] else []
    result = farhop(f"experiment={experiment}", "mirror=mirror", "train.epochs=4", *narrow, *brief).result
    assert (result["dataset"], result["tricks"]) == (name, list(config["trick"]))
    assert len(result["stages"]) == max([1, *(trick.get("stages", 1) for trick in config["trick"].values())])
    assert {stage["epochs"] for stage in result["stages"]} == {4 if narrow else 0}


@pytest.mark.full
@pytest.mark.parametrize("experiment", [name for name in EXPERIMENTS if name.startswith("ogbn-")])
def test_every_experiment_runs_shortened_at_its_real_widths(experiment, farhop, tmp_path):
    name, config = experiment.partition("/")[0], compose(f"experiment={experiment}")
    write_ogb(tmp_path / "mirror", name, small_dataset(features=official_of(name).features))
    np.save(tmp_path / "X.all.xrt-emb.npy", small_dataset(features=768).features)
    brief = ["dataset.fill.embedding.steps=2"] if "fill" in config["dataset"] else []
    result = farhop(f"experiment={experiment}", "mirror=mirror", "train.epochs=2", *brief).result
    assert result["parameters"] == at_official_size(config, reference_of(config))[0].parameters
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("name", [name if name.startswith("cora/") else slow(name) for name in EXPERIMENTS])
def test_no_recipe_chooses_among_candidates(name):
    assert list(candidates_of(as_written(f"experiment={name}"))) in FIRST_ALONE


def test_no_dataset_gives_a_model_a_head_start():
    assert list(catalog.options("tuned")) == ["none"]
    assert as_written("dataset=cora", "model=gcn") == as_written("dataset=cora", "model=gcn", "~tuned")


@pytest.mark.parametrize(("words", "hidden"), [([], 7), (["model.hidden=9"], 9), (["~tuned"], 64), (["model=gbp"], 64)])
def test_a_users_tuned_settings_apply_to_their_pair_unless_the_command_says_otherwise(words, hidden, tmp_path):
    (folder := tmp_path / "tuned/cora").mkdir(parents=True)
    (folder / "gamlp.yaml").write_text("# @package _global_\nmodel: {hidden: 7}\n")
    with as_job(["dataset=cora", *words], tmp_path) as config:
        assert config.model.hidden == hidden


def test_every_choice_is_listed_with_a_description(farhop):
    lines = {line.split()[0]: line.split()[1:] for line in farhop("task=list").out.splitlines() if line.strip()}
    for name in [*MODELS, *TRICKS, *EXPERIMENTS, *catalog.options("objective"), *catalog.options("dataset")]:
        assert len(lines[name]) > 2
