"""Optimisers, schedules, clipping, smoothing, and what an epoch logs. All graphs are generated."""

import json

import pytest
import torch
import torch.nn.functional as F
from helpers import EASY, assert_close, metrics_of, multilabel_dataset, slow, small_dataset, trained, trainer_of

DATASET = small_dataset()
PLAIN = "model=mlp", "model.dropout=0"


def rates(*settings):
    return [line["lr"] for line in trained(DATASET, *PLAIN, "train.lr=0.1", *settings)[1]]


def test_each_schedule_gives_its_rates():
    assert rates("train.epochs=3") == [0.1] * 3
    assert_close(
        rates("scheduler=cosine", "scheduler.warmup=2", "train.epochs=6"),
        [0.05, 0.1, 0.1, 0.08536, 0.05, 0.01464],
        1e-3,
    )
    assert_close(rates("scheduler=step", "scheduler.step_size=2", "train.epochs=5"), [0.1, 0.1, 0.05, 0.05, 0.025])


@pytest.mark.parametrize(("mode", "key", "sign"), [("min", "valid_loss", -1), ("max", "valid", 1)])
def test_a_plateau_lowers_the_rate_after_each_validation_without_a_gain(mode, key, sign):
    settings = f"scheduler.mode={mode}", "scheduler.patience=0", "+scheduler.threshold=0", "train.validate_every=2"
    lines = trained(DATASET, *PLAIN, "train.lr=0.3", "train.epochs=20", "scheduler=plateau", *settings)[1]
    rate, best = 0.3, -1e9
    for line in lines:
        assert line["lr"] == pytest.approx(rate)
        if key in line:
            rate, best = (rate if sign * line[key] > best else rate / 2), max(best, sign * line[key])
    assert rate < 0.3


def first_step(*settings, dataset=DATASET):
    """The learner, its first loss, and how far each weight moved."""
    learner = trainer_of(dataset, *PLAIN, "optimizer=sgd", "train.lr=1", *settings).begin_stage(0, None, None)
    before = {name: value.clone() for name, value in learner.weights().items()}
    loss = learner.train_epoch(0)
    return learner, loss, {name: learner.weights()[name] - value for name, value in before.items()}


def test_gradients_are_clipped_to_their_joint_norm():
    moves = first_step("train.max_gradient_norm=0.01", "train.weight_decay=0")[2]
    assert torch.cat([move.flatten() for move in moves.values()]).norm() == pytest.approx(0.01, rel=1e-3)


def test_decay_can_spare_norms_and_biases():
    normed = "model.batch_norm=true", "train.weight_decay=0.5"
    free, decayed = first_step(normed[0], "train.weight_decay=0")[2], first_step(*normed)[2]
    learner, _, spared = first_step(*normed, "optimizer.spare_norms_and_biases=true")
    for name, parameter in learner.stage.model.named_parameters():
        assert torch.equal(spared[name], (decayed if parameter.ndim > 1 else free)[name])
    assert any(not torch.equal(spared[name], decayed[name]) for name in spared)


def test_labels_are_smoothed_in_training():
    learner, loss, _ = first_step("train.label_smoothing=0.2")
    assert_close(loss, F.cross_entropy(*learner.last_answers(), label_smoothing=0.2))
    learner, loss, _ = first_step("train.label_smoothing=0.2", dataset=multilabel_dataset())
    logits, labels = learner.last_answers()
    assert_close(loss, F.binary_cross_entropy_with_logits(logits, 0.1 + 0.8 * labels))


def test_an_epoch_logs_its_training_score_and_each_term_of_its_loss():
    lines = trained(DATASET, "model=gcn", "trick=scr", "trick.scr.nodes=all", "train.epochs=25")[1]
    assert lines[0]["train"] < 0.6 < 0.8 < lines[-1]["train"]
    assert all(line["loss"] == pytest.approx(line["loss/supervised"] + line["loss/scr"]) for line in lines)


@pytest.fixture
def mine(tmp_path):
    for group, text in [
        ("optimizer/rms", "_target_: torch.optim.RMSprop\n_partial_: true\nmomentum: 0.5"),
        ("optimizer/rated", "_target_: torch.optim.RMSprop\nlr: 0.1"),
        ("optimizer/lbfgs", "_target_: torch.optim.LBFGS"),
        ("scheduler/cycle", "_target_: torch.optim.lr_scheduler.OneCycleLR\nmax_lr: 0.05"),
        ("scheduler/marks", "_target_: torch.optim.lr_scheduler.MultiStepLR\nmilestones: [2, 5]"),
    ]:
        (path := tmp_path / "mine" / f"{group}.yaml").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return f"--config-dir={tmp_path / 'mine'}"


@pytest.mark.parametrize(
    "controls",
    [
        "optimizer=sgd scheduler=plateau scheduler.patience=0 train.lr=5",
        "optimizer=rms scheduler=cycle",
        slow("optimizer=adamw scheduler=cosine optimizer.spare_norms_and_biases=true"),
        slow("scheduler=marks trick=sle trick.sle.stages=2"),
        "task=pretrain objective=dgi pretrain.epochs=6 pretrain.steps_per_epoch=2 optimizer=sgd scheduler=cosine",
    ],
)
def test_an_interrupted_run_goes_on_as_if_unbroken(controls, farhop, mine, interrupt):
    command = mine, *EASY, "model=gcn", "auto.tries=1", "train.epochs=8", *controls.split()
    whole = metrics_of(farhop(*command).folder)
    interrupt(4)
    assert farhop(*command, output="out").code == 143
    done = farhop(*command, output="out")
    assert "going on after epoch 4" in done.err
    assert metrics_of(done.folder) == whole
    assert len({line["lr"] for line in whole}) > 2


def test_what_cannot_work_is_refused(farhop, mine):
    assert "set train.lr" in farhop(mine, *EASY, "optimizer=rated").error
    assert "repeats a step's pass" in farhop(mine, *EASY, "model=mlp", "optimizer=lbfgs").error
    assert "train.lr" in farhop(*EASY, "optimizer.lr=0.1").error


def test_members_inherit_them_unless_they_have_their_own_and_a_teacher_does_not(farhop):
    def used(done):
        results = (json.loads(path.read_text()) for path in done.folder.glob("inner/*/result.json"))
        return {
            each["model"]: (each["settings"]["optimizer"], each["settings"].get("optimizer.momentum"))
            for each in results
        }

    command = *EASY, "train.epochs=2", "optimizer=sgd", "optimizer.momentum=0.5"
    ensemble = farhop(*command, "model=ensemble", 'model.members=[mlp,"sgc optimizer=adamw"]')
    assert used(ensemble) == {"mlp": ("sgd", 0.5), "sgc": ("adamw", None)}
    assert used(farhop(*command, "model=mlp", "trick=distill", "trick.distill.teacher=sgc"))["sgc"] == ("adam", None)


def test_predicting_imports_no_optimiser_that_a_stored_config_names(farhop):
    folder = farhop(*EASY, "model=mlp", "train.epochs=2").folder
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("torch.optim.Adam", "missing.Adam"))
    assert farhop("task=predict", f"checkpoint={folder}").code == 0
