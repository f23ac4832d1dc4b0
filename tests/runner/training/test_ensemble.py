import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import (
    EASY,
    assert_close,
    blended,
    multilabel_dataset,
    outcomes,
    random_matrix,
    slow,
    small_dataset,
    trained,
    write_ogb,
)
from own_code import edit_helper
from tables import accuracy, predictions_in, told_by_direction, write_graph, write_tables

from farhop.data import FarhopError
from farhop.models.ensemble import Ensemble
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import MultiLabel, Number, SingleLabel
from farhop.runner.select.blend import error_products, mixed
from farhop.runner.storage.run_folder import RunFolder

PLAIN = small_dataset()
PAIR = "model=ensemble", "model.members=[gcn,label_propagation]", "train.epochs=10"
NODES = torch.arange(300)


def members(*texts):
    return f"model.members={json.dumps(texts, separators=(',', ':'))}"


def fitted(dataset, logits, targets=None):
    scores, evaluator = [Scores(NODES, each, targets or SingleLabel()) for each in logits], Evaluator(dataset)
    model = Ensemble(members=list(map(str, range(len(scores)))), picks=25, folds=10)
    model.fit(error_products(scores, evaluator, 10))
    return model, scores, evaluator


def blend_of(scores, model, valid_nodes):
    copies = (replace(each, logits=each.logits.clone()) for each in scores)
    return mixed(zip(copies, model.weights.T, strict=True), valid_nodes)


def noise(count, seed=0):
    return torch.from_numpy(random_matrix(count * 300, 4, seed)).view(count, 300, 4)


@pytest.mark.parametrize("targets", [SingleLabel(), MultiLabel(), Number(mean=3, deviation=2)])
def test_a_mixture_is_the_weighted_mean_of_the_probabilities(targets):
    logits, weights = 3 * noise(3), torch.tensor([0.25, 0, 0.75])
    expected = sum(weight * targets.probabilities(each) for weight, each in zip(weights, logits, strict=True))
    assert_close(targets.probabilities(targets.mixture(logits, weights[:, None])), expected)
    # Nodes keep their order however confident the members are.
    assert_close(
        targets.ranking(targets.mixture(90 * logits[:1], torch.ones(1, 1))), targets.ranking(90 * logits[0]), 1e-3
    )


@pytest.mark.parametrize("class_weights", [None, torch.tensor([9.0, 1, 1, 0.1])])
def test_the_weights_are_those_of_a_literal_selection(class_weights):
    truth, valid = torch.eye(4)[PLAIN.labels], torch.from_numpy(PLAIN.valid)
    logits = 2 * noise(5) + torch.tensor([3, 2.5, 2, 0, -2]).view(5, 1, 1) * truth
    model, _, _ = fitted(PLAIN, logits, SingleLabel(class_weights))
    others = valid[np.random.default_rng(0).permutation(len(valid))[5:]]
    costs = 1 if class_weights is None else class_weights[PLAIN.labels[others], None]
    probabilities, picks = logits.softmax(dim=2)[:, others], []
    for _ in range(25):
        losses = [(costs * (probabilities[[*picks, new]].mean(dim=0) - truth[others]) ** 2).sum() for new in range(5)]
        picks.append(int(np.argmin(losses)))
    assert_close(model.weights[0], np.bincount(picks, minlength=5) / 25)
    assert len(set(picks)) > 1


def test_members_that_guess_get_no_flattering_validation_score():
    honest, flattered = [], []
    for seed in range(10):
        model, scores, evaluator = fitted(PLAIN, 3 * noise(60, seed))
        honest.append(evaluator.valid(blend_of(scores, model, evaluator.valid_nodes)))
        flattered.append(evaluator.valid(blend_of(scores, model, None)))
    assert np.mean(honest) < 0.3 < 0.4 < np.mean(flattered)


def test_no_validation_label_changes_its_own_nodes_answer():
    logits, node, answers = 3 * noise(20), PLAIN.valid[7], []
    for label in range(4):
        (labels := PLAIN.labels.copy())[node] = label
        model, scores, evaluator = fitted(replace(PLAIN, labels=labels), logits)
        answers.append(blend_of(scores, model, evaluator.valid_nodes).logits)
    assert all(torch.allclose(each[node], answers[0][node]) for each in answers)
    assert not torch.allclose(answers[0], answers[1])


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (PLAIN, ["trick=correct_smooth"]),
        (PLAIN, ["split.hide_valid=true"]),
        (multilabel_dataset(), ["train.class_weight=balanced"]),
    ],
)
def test_test_labels_change_no_prediction(dataset, settings):
    (labels := dataset.labels.copy())[dataset.test] = np.roll(dataset.labels[dataset.test], 1, axis=0)
    true, scrambled = (trained(each, *PAIR, *settings)[0] for each in (dataset, replace(dataset, labels=labels)))
    assert torch.equal(true.scores.logits, scrambled.scores.logits)
    assert true.test > scrambled.test + 0.1


def test_a_modest_member_is_calibrated_and_so_outweighs_a_confident_worse_one(farhop, tmp_path):
    listed = members("gbp train.weight_decay=0.1 train.epochs=100", "mlp")
    data = "dataset=ogb_folder", f"dataset.path={write_ogb(tmp_path, 'ogbn-arxiv', PLAIN)}"
    done = farhop(*data, "model=ensemble", listed, "train.epochs=20", "model.direction=undirected")
    modest, confident = done.result["members"]
    assert modest["valid"] > confident["valid"]
    assert json.loads((done.folder / "members/0/result.json").read_text())["decision"]["temperature"] < 0.3
    assert modest["weight"] > 0.5


def test_balanced_class_weights_still_favour_rare_classes_in_the_mixture():
    is_dropped = (PLAIN.labels[PLAIN.train] == 0) & (PLAIN.train % 8 > 0)
    rare, command = replace(PLAIN, train=PLAIN.train[~is_dropped]), ("model=ensemble", members("mlp"), PAIR[2])
    outcome = trained(rare, *command, "train.class_weight=balanced")[0]
    alone = trained(rare, "model=mlp", PAIR[2], "train.class_weight=balanced")[0]
    assert torch.equal(outcome.scores.classes_of(outcome.scores.nodes), alone.scores.classes_of(alone.scores.nodes))


@pytest.mark.full
def test_members_train_as_they_do_alone_with_the_commands_settings_under_their_own(farhop):
    listed = members("mlp", "trees train.epochs=2", "sgc trick=correct_smooth")
    done = farhop(*EASY, "model=ensemble", listed, "train.epochs=9", "train.lr=0.01", "seed=3", "split=random")
    found = done.result["members"]
    for member in found:
        model, *own = member["member"].split()
        alone = farhop(*EASY, f"model={model}", "train.epochs=9", "train.lr=0.01", "seed=3", "split=random", *own)
        assert member["valid"] == alone.result["valid"]
        assert f"weight {member['weight']:.2f}, valid" in done.err
    assert sum(member["weight"] for member in found) == pytest.approx(1, abs=1e-5)
    assert done.result["seconds"] >= sum(member["seconds"] for member in found) - 0.01
    assert {path.name for path in done.folder.glob("members/*")} == {str(n) for n in range(3) if found[n]["weight"]}


@pytest.mark.full
def test_a_member_takes_what_a_run_beside_it_has_trained(farhop, steps):
    farhop(*EASY, "model=gcn", PAIR[2], output="out")
    steps.clear()
    assert "taken from synthetic_gcn_none" in farhop(*EASY, *PAIR, output="out").err
    assert not steps
    report = farhop("task=report", output="out")
    assert [line.split()[2] for line in report.out.splitlines() if line.startswith("synthetic ")].count("gcn") == 1
    assert "ensemble" in report.out


def test_a_member_with_many_settings_is_printed_whole_only_once(farhop):
    text = "mlp auto.tries=1 model.hidden=8 model.dropout=0.1 train.lr=0.02 train.weight_decay=0.001"
    printed = farhop(*EASY, "model=ensemble", members(text, "label_propagation"), "train.epochs=2").err
    assert "member mlp auto.tries=1 model.hidden=8 model.dropout=0.1 ..., seed 0" in printed
    assert printed.count(text) == 1


@pytest.mark.full
def test_an_interrupted_ensemble_ends_as_an_unbroken_one(farhop, interrupt, steps, tmp_path):
    command = *EASY, "model=ensemble", members("gcn auto.tries=1", "mlp"), "train.epochs=6"
    whole = farhop(*command)
    steps.clear()
    for epochs in (2, 7):
        interrupt(epochs)
        assert farhop(*command, output="out").code == 143
    assert "member mlp, seed 0: going on after epoch 3" in farhop(*command, output="out").err
    assert len(steps) == 12
    assert outcomes(tmp_path / "out") == outcomes(whole.output)
    assert outcomes(farhop(*command, "rerun=true", output="out").output) == outcomes(whole.output)


@pytest.mark.parametrize("settings", [["trick=correct_smooth"], ["train.class_weight=balanced"]])
@pytest.mark.full
def test_a_moved_ensemble_repeats_its_predictions_and_predicts_on_a_grown_graph(settings, farhop, tmp_path):
    listed = members("gcn features.scaling=standard", "trees train.lr=0.3 model.label_hops=0", "label_propagation")
    files = write_tables(tmp_path / "old", range(260))
    done = farhop(*files, "dataset.label=topic", "model=ensemble", listed, PAIR[2], "predictions=true", *settings)
    assert sum(member["weight"] > 0 for member in done.result["members"]) > 1
    folder = shutil.move(done.folder, tmp_path / "moved")

    def predicted(*words):
        return predictions_in((tmp_path / farhop("task=predict", f"checkpoint={folder}", *words).out.strip()).parent)

    ours, stored = predicted(), predictions_in(folder)
    assert [row["prediction"] for row in ours.values()] == [row["prediction"] for row in stored.values()]
    assert_close(*([float(row["confidence"]) for row in each.values()] for each in (ours, stored)))
    assert accuracy(predicted(*write_tables(tmp_path / "grown", labelled=0)), range(260, 300)) > 0.8


def test_an_ensemble_gives_a_nodes_reasons_and_its_members_their_pictures(farhop, unrendered):
    folder = farhop(*EASY, "model=ensemble", members("sgc"), PAIR[2]).folder
    assert "reasons_node" in farhop("task=explain", f"checkpoint={folder}").out
    assert "columns.png" in farhop("task=explain", f"checkpoint={folder}/members/0").out


@pytest.mark.parametrize("by", ["folder", slow("name")])
def test_an_ensemble_teaches(by, farhop):
    student = *EASY, "dataset.noise=3", "model=mlp", "train.epochs=30"
    teacher = farhop(*student[:-2], *PAIR).folder if by == "folder" else "ensemble"
    taught = "trick=distill", f"trick.distill.teacher={teacher}", "trick.distill.weight=0.9"
    assert farhop(*student, *taught).result["test"] > farhop(*student).result["test"] + 0.05


@pytest.mark.full
def test_a_direction_reaches_every_member(farhop, tmp_path):
    features, labels, edges = told_by_direction()
    columns = {f"x{index}": column for index, column in enumerate(features.T)} | {"label": labels}
    command = *write_graph(tmp_path, columns, edges), "dataset.directed=true", "model=ensemble", members("trees")
    both, merged = (farhop(*command, PAIR[2], f"model.direction={way}").result for way in ("both", "undirected"))
    assert both["test"] > 0.95 > 0.9 > merged["test"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ([members("gcnn")], "In 'gcnn' of model.members: It must start with a model's name. Did you mean gcn"),
        ([members("")], "start with a model's name"),
        ([members()], "model.members"),
        ([members("gcn", "gcn")], "names a member twice"),
        ([members("gcn split=random")], "split is the outer run's to set"),
        ([members("gcn model=mlp")], "model is the outer run's to set"),
        ([members("gcn model.hiden=3")], "In 'gcn model.hiden=3' of model.members: .*hidden"),
        ([members("ensemble")], "cannot be an ensemble"),
        (["trick=rlu"], "Give it to one of them"),
    ],
)
def test_mistakes_name_the_member(settings, cause):
    with pytest.raises(FarhopError, match=cause):
        trained(PLAIN, "model=ensemble", *settings)


def test_a_member_that_cannot_fit_is_refused_before_any_training(farhop, steps):
    done = farhop(*EASY, "model=ensemble", members("mlp", "gcn model.hidden=1000000"), "memory_gb=1")
    assert "In 'gcn model.hidden=1000000'" in done.error
    assert not steps


@pytest.mark.full
def test_preparing_and_a_dry_run_cover_the_members(farhop, tmp_path):
    command = *EASY, "model=ensemble", members("sgc"), f"cache={tmp_path}/cache"
    assert "Member sgc:" in farhop(*command, "dry_run=true").out
    before = set((tmp_path / "cache").rglob("*.npy"))
    farhop(*command, "task=prepare")
    prepared = set((tmp_path / "cache").rglob("*.npy"))
    farhop(*command, PAIR[2])
    assert before < prepared == set((tmp_path / "cache").rglob("*.npy"))


@pytest.mark.full
def test_an_edit_to_a_members_code_is_a_new_run_and_stops_the_old_one_predicting(farhop, mine, tmp_path):
    command = "--config-dir=mine", *EASY, "model=ensemble", members("own")
    old = farhop(*command, output="out").folder
    edit_helper(tmp_path, 2)
    assert len(farhop(*command, output="out").folders) == 2
    assert "helper.py has changed" in farhop("--config-dir=mine", "task=predict", f"checkpoint={old}").error


def test_a_few_nodes_draw_the_weights_towards_equal_ones():
    """The second member is the first, but a little worse on every node."""
    truth = torch.nn.functional.one_hot(torch.from_numpy(PLAIN.labels).long()).float()
    datasets = (replace(PLAIN, valid=np.arange(100, 100 + count), test=np.arange(290, 300)) for count in (10, 190))
    few, many = (fitted(dataset, [truth, 0.9 * truth])[0].mean_weights[1] for dataset in datasets)
    assert few > 0.3 > 0.1 > many


def test_blending_holds_two_members_at_most(monkeypatch):
    alive, most, read = weakref.WeakSet(), [], RunFolder.read_scores

    def counted(folder, *arguments):
        alive.add((scores := read(folder, *arguments)).logits)
        most.append(len(alive))
        return scores

    monkeypatch.setattr(RunFolder, "read_scores", counted)
    listed = members(*(f"mlp model.hidden={width}" for width in range(4, 10)))
    assert len(blended(PLAIN, "model=ensemble", listed, "train.epochs=2").members) == 6
    assert 0 < max(most) <= 2
