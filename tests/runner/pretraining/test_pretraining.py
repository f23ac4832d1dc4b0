"""task=pretrain, and training from its folder."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import (
    EARLIER,
    EASY,
    assert_close,
    compose,
    pairs,
    prepared,
    small_dataset,
    trained,
    typed_dataset,
    write_mag,
    years,
)
from safetensors.torch import load_file, save_file
from wandb_log import read_log, values

from farhop.data import FarhopError, Graph
from farhop.data.features.vocabulary import read_word_vectors
from farhop.runner.config import catalog
from farhop.runner.runs.pretraining import Pretraining
from farhop.runner.storage.autosave import Autosave

OBJECTIVES = list(catalog.options("objective"))
BRIEF = ("task=pretrain", "pretrain.epochs=2", "pretrain.steps_per_epoch=3", "pretrain.batch_size=64")
LONGER = ("pretrain.epochs=4", "pretrain.steps_per_epoch=10", "pretrain.lr=0.01")
FROZEN = ("finetune.freeze=true", "train.epochs=40", "train.lr=0.05")
DATED = replace(small_dataset(), read_times=lambda: years(300))


def pretrained(dataset, *overrides):
    """The recipe, the encoder's weights and each epoch's metrics."""
    recipe, metrics = Pretraining(compose("device=cpu", "model=gcn", *BRIEF, *overrides), dataset), []
    return recipe, recipe.train(0, metrics.append, "", Autosave())[0].encoder_state(), metrics


def same(state, other):
    return all(torch.equal(value, other[name]) for name, value in state.items())


def stored(folder, file, prefix):
    return {name.removeprefix(prefix): value for name, value in load_file(folder / file).items() if prefix in name}


@pytest.fixture
def encoder(farhop):
    return farhop(*EASY, *BRIEF, "model=gcn").folder


@pytest.mark.parametrize(("model", "objective"), pairs(["hgt", "gcn", "sage", "gat", "jknet"], OBJECTIVES))
def test_every_objective_trains_every_encoder_for_a_frozen_classifier(model, objective, farhop):
    folder = farhop(*EASY, *BRIEF, *LONGER, f"model={model}", f"objective={objective}").folder
    losses = [json.loads(line)["loss"] for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert min(losses[1:]) < losses[0]
    run = farhop(*EASY, f"model={model}", f"pretrained={folder}", *FROZEN)
    assert run.result["test"] > 0.6  # Chance is 0.25.
    assert (run.result["pretrained"]["objective"], run.result["pretrained"]["frozen"]) == (objective, True)
    assert same(
        stored(folder, "encoder.safetensors", "encoder."), stored(run.folder, "checkpoint.safetensors", "model.")
    )


@pytest.mark.parametrize("model", ["gcn", "sage", "jknet"])
def test_the_length_of_short_features_changes_only_the_weights_that_read_them(model):
    """Under an objective without a learnt input."""
    plain = small_dataset()
    states = [
        pretrained(replace(plain, features=plain.features * scale), f"model={model}", "objective=gae", *settings)[1]
        for scale, settings in [
            (2**-6, ["pretrain.max_gradient_norm=null"]),
            (2**-9, ["pretrain.max_gradient_norm=null"]),
            (2**-9, ["pretrain.max_gradient_norm=null", "pretrain.feature_length=null"]),
        ]
    ]
    scaled = {name: value * (8 if 8 in value.shape else 1) for name, value in states[0].items()}
    for name, value in scaled.items():
        assert (states[1][name] - value).norm() < 0.05 * value.norm(), name
    assert any((states[2][name] - value).norm() > 0.5 * value.norm() for name, value in scaled.items())


@pytest.mark.parametrize(("model", "objective"), pairs(["model=hgt model.relative_time=true", "model=gcn"], OBJECTIVES))
def test_every_objective_learns_from_sampled_subgraphs_of_a_typed_graph(model, objective):
    settings = *model.split(), f"objective={objective}", "pretrain.sampler=budget", "pretrain.sampler_width=8"
    metrics = pretrained(typed_dataset(), *LONGER, *settings)[2]
    assert min(epoch["loss"] for epoch in metrics[1:]) < metrics[0]["loss"]


@pytest.mark.parametrize(
    "switch",
    [
        "attribute_weight=0",
        "attribute_weight=1",
        "hide_edges=false",
        "separation=false",
        "order=paper",
        "queue=0",
        "distance=l2",
    ],
)
def test_each_ablation_changes_the_encoder_and_its_name(switch):
    (whole, state, _), (ablated, other, metrics) = pretrained(DATED), pretrained(DATED, f"objective.{switch}")
    assert not same(state, other)
    assert whole.name != ablated.name
    assert ("edge_loss" in metrics[0], "attribute_loss" in metrics[0]) == (
        switch != "attribute_weight=1",
        switch != "attribute_weight=0",
    )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_labels_change_nothing(objective):
    relabelled = replace(DATED, labels=DATED.labels[::-1] % 2, num_classes=2, train=DATED.test, test=DATED.train)
    unlabelled = type(DATED)(graph=DATED.graph, features=DATED.features, labels=np.full(300, -1), num_classes=1)
    first, *others = (pretrained(each, f"objective={objective}") for each in (DATED, relabelled, unlabelled))
    for recipe, state, metrics in others:
        assert (recipe.name, same(state, first[1]), metrics) == (first[0].name, True, first[2])


def with_another_future(year):
    """Other features, labels and edges for every node from that year on."""
    later, random, edges = years(300) >= year, np.random.default_rng(0), DATED.graph.edges
    new_edges = np.c_[random.choice(np.flatnonzero(later), 200), random.integers(300, size=200)]
    return replace(
        DATED,
        graph=Graph(np.concatenate([edges[~later[edges].any(axis=1)], new_edges]), 300),
        features=np.where(later[:, None], 7 - DATED.features, DATED.features),
        labels=np.where(later, 3 - DATED.labels, DATED.labels),
    )


def test_time_transfer_shows_each_stage_nothing_later():
    settings = "split=time", "model=hgt", "model.relative_time=true", "features.scaling=standard"
    encoders = [pretrained(each, *settings)[1] for each in (DATED, *map(with_another_future, (2002, 2001)))]
    assert (same(encoders[0], encoders[1]), same(encoders[0], encoders[2])) == (True, False)

    def curves(dataset):
        metrics = trained(dataset, *settings, "train.epochs=5", "trick=scr", "trick.scr.nodes=all")[1]
        return [[epoch[name] for epoch in metrics] for name in ("loss", "valid")]

    (loss, valid), other_tests, other_validation = map(curves, (DATED, *map(with_another_future, (2007, 2006))))
    assert [loss, valid] == other_tests
    assert (loss == other_validation[0], valid == other_validation[1]) == (True, False)
    split = prepared(DATED, *settings).setup.dataset
    assert [set(years(300)[ids]) for ids in (split.train, split.valid)] == [{2002, 2003, 2004, 2005}, {2006}]


def test_a_fraction_of_the_labels_is_drawn_for_each_seed_and_class():
    def train_of(*overrides):
        recipe = prepared(DATED, "model=mlp", *overrides)
        assert np.array_equal(recipe.setup.dataset.test, DATED.test)
        return set(recipe.setup.dataset.train)

    tiny, fifth = train_of("split.label_fraction=0.001"), train_of("split.label_fraction=0.2")
    assert tiny < fifth < set(DATED.train)
    assert (sorted(DATED.labels[list(tiny)]), len(fifth)) == ([0, 1, 2, 3], pytest.approx(20, abs=2))
    assert train_of("split.label_fraction=0.2", "seed=1") != fifth
    assert train_of("split.label_fraction=0.2", "seed=1", "split.seed=0") == fifth


def titled(dataset):
    """Generated titles: one common word, then two that give the class away."""
    return replace(
        dataset, read_texts=lambda: [f"On Topic{label} and kind{label}." for label in dataset.labels[:-1]] + [""]
    )


def test_the_text_decoder_reads_the_node_and_reports_perplexity():
    settings = "objective.attributes=text", "objective.attribute_weight=1", "objective.word_width=32"
    last = pretrained(titled(DATED), *settings, *LONGER, "pretrain.epochs=15")[2][-1]
    assert last["valid_perplexity"] == pytest.approx(math.exp(last["valid_attribute_loss"]))
    # Without the node, the best model guesses one word in five among four: 4 ** (1 / 5) = 1.32.
    assert last["valid_perplexity"] < 1.25 < 7 < last["valid_unigram_perplexity"]


def test_given_word_vectors_stay_frozen_and_other_words_are_dropped(tmp_path):
    (path := tmp_path / "vectors.txt").write_text(
        "\ufeff3 2\r\nTopic1 1 2\r\n\r\non\t3 4\r\ntopic1 9 9\r\nunused 5 6\r\n"
    )
    recipe = Pretraining(
        compose(*BRIEF, "model=gcn", "objective.attributes=text", f"objective.word_vectors='{path}'"), titled(DATED)
    )
    (decoder,) = recipe._new_objective().attributes.decoders
    assert (decoder.table[3:].tolist(), decoder.table.requires_grad) == ([[1, 2], [3, 4]], False)
    for text, message in [("on 1 2\nand 1", "Line 2"), ("on 1,5 2,5", "Line 1"), ("on,1,2", "no word")]:
        path.write_text(text)
        with pytest.raises(FarhopError, match=message):
            read_word_vectors(path, {"on", "and"})


def test_fine_tuning_starts_from_the_encoder_and_trains_all_of_it_with_tricks(encoder, farhop):
    state = stored(encoder, "encoder.safetensors", "encoder.")
    recipe = prepared(None, *EASY, "model=gcn", f"pretrained='{encoder}'")
    assert same(state, recipe.new_model().state_dict())
    settings = *EASY, "model=gcn", "model.dropout=0.1", "train.epochs=25", "trick=[rlu,distill,mcr,correct_smooth]"
    run, scratch = (
        farhop(*settings, f"pretrained={encoder}", "predictions=true"),
        farhop(*settings, "model.output_layer=true"),
    )
    final = stored(run.folder, "checkpoint.safetensors", "model.")
    assert not any(torch.equal(value, final[name]) for name, value in state.items())
    assert (run.result["test"] > 0.7, run.result["parameters"]) == (True, scratch.result["parameters"])
    assert run.folder.name != scratch.folder.name
    encoder.rename(encoder.with_name("gone"))
    later = Path(farhop("task=predict", f"checkpoint={run.folder}").out.strip())
    assert later.read_text() == (run.folder / "predictions.csv").read_text()


def test_a_frozen_encoder_has_no_dropout_and_follows_its_input(encoder):
    recipe = prepared(None, *EASY, "model=gcn", f"pretrained='{encoder}'", "finetune.freeze=true")
    model, graph, x = recipe.new_model().train(), recipe.view._graph, recipe.view._input
    for features in (x, x, 2 * x):
        assert_close(model(graph, features), model.classify(model.represent(graph, features)))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.hidden=32 model.activation=elu", "Add model.activation=relu model.hidden=64"),
        ("model=sage", "Add model=gcn."),
        ("model=gamlp", "gamlp has no message-passing encoder"),
        ("features.scaling=l2", "Add features.scaling=none"),
        ("dataset.features=9", "reads 16 features, and this dataset has 9"),
        ("dataset.seed=5", "finetune.other_features=true"),
        ("split.inductive=true", "has seen nodes that this split hides"),
        ("task=pretrain", "takes no trick and no pretrained"),
    ],
)
def test_a_mismatch_is_refused_before_any_training(overrides, message, encoder, farhop):
    run = farhop(*EASY, "model=gcn", f"pretrained={encoder}", *overrides.split())
    assert (message in run.error, run.folders) == (True, []), run.error


def test_an_encoder_moves_to_another_graph_or_an_inductive_task_when_that_is_sound(encoder, farhop):
    settings = *EASY, "model=gcn", "train.epochs=2"
    moved = farhop(*settings, f"pretrained={encoder}", "dataset.seed=5", "finetune.other_features=true").result
    assert f"{moved['pretrained']['configuration']}_seed0" == encoder.name
    blind = farhop(*settings, *BRIEF, "split.inductive=true")
    assert blind.result["nodes"] == 160
    inductive = farhop(*settings, f"pretrained={blind.folder}", "split.inductive=true").result
    assert inductive["pretrained"]["configuration"] == blind.result["configuration"]


def test_a_damaged_or_wrong_folder_is_never_half_loaded(encoder, farhop):
    def error(folder):
        return farhop(*EASY, "model=gcn", f"pretrained={folder}").error

    tensors = load_file(path := encoder / "encoder.safetensors")
    save_file({name: value.clone() for name, value in tensors.items() if "1.bias" not in name}, path)
    assert "has nothing for layers.1.bias, where the model needs (64,)" in error(encoder)
    path.write_bytes(b"cut")
    assert "missing or damaged" in error(encoder)
    assert "holds no finished run" in error(encoder.parent)
    assert "holds a run of task=train" in error(farhop(*EASY, "model=gcn", "train.epochs=1").folder)
    assert "holds a run of task=pretrain" in farhop("task=explain", f"checkpoint={encoder}").error


@pytest.mark.parametrize(
    ("dataset", "objective", "types"),
    [(typed_dataset, "gpt_gnn", "paper"), (typed_dataset, "gae", "null"), (small_dataset, "gpt_gnn", "null")],
)
def test_gpt_gnn_alone_keeps_to_the_classified_type_unless_told(dataset, objective, types):
    usual, told = (
        Pretraining(compose("device=cpu", "model=gcn", *BRIEF, f"objective={objective}", *words), dataset())
        for words in ([], [f"pretrain.target_types={types}"])
    )
    assert usual.name == told.name
    targets = len(usual.corpus.train) + len(usual.corpus.valid)
    assert targets == (300 if types == "paper" else dataset().graph.num_nodes)


def test_a_run_is_logged_printed_and_skipped_when_repeated(farhop, tmp_path):
    write_mag(tmp_path / "mirror", small_dataset())
    settings = *BRIEF, "dataset=ogbn-mag", "mirror=mirror", "model=hgt", "pretrain.target_types=paper", "runs=2"
    first, again = (farhop(*settings, "wandb.mode=offline", output="runs") for _ in range(2))
    assert [tmp_path / line for line in again.out.splitlines()] == first.folders
    assert again.err.count("already finished") == 2
    log = read_log(first.folders[0])
    assert (log["run"][0].job_type, [values(step.item)["epoch"] for step in log["history"]]) == ("pretrain", [1, 2])
    assert first.results[0]["valid_loss"] == min(values(step.item)["valid_loss"] for step in log["history"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=gamlp", "Choose model=hgt"),
        ("model=appnp", "no message-passing encoder"),
        ("model=phgcn", "attends to all nodes"),
        ("model=gcn objective=dig", "Did you mean dgi?"),
        ("model=gcn objective.attributes=text", "needs the nodes' texts"),
        ("model=gcn split=time", "needs the nodes' dates"),
        ("model=gcn pretrain.target_types=paper", "not typed"),
        ("model=gcn objective.mask_rate=0", "leaves no edge"),
        ("model=gcn objective.attribute_weight=0 objective.mask_rate=0.001", "enough edges"),
        ("model=gcn pretrain.lr=1e30", "Lower pretrain.lr"),
        ("model=hgt model.hidden=100000", "Pre-training needs about"),
        ("task=train model=gcn finetune.freeze=true", "needs pretrained="),
    ],
)
def test_mistakes(overrides, message, farhop):
    assert message in farhop(*EASY, *BRIEF, *overrides.split()).error


def test_an_encoder_of_format_1_still_loads():
    folder = EARLIER / "encoder"
    settings = "model=hgt", "model.hidden=4", "model.heads=2", "model.layers=1", "finetune.other_features=true"
    model = prepared(None, *EASY, *settings, f"pretrained='{folder}'").new_model()
    assert same(model.encoder_state(), stored(folder, "encoder.safetensors", "encoder."))
