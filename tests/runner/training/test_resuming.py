"""Interrupted runs end as unbroken ones do, and shared first stages change nothing."""

import json
import signal

import pytest
from helpers import EASY, compose, every_model, metrics_of, outcomes
from safetensors.torch import load_file, save_file

from farhop.data import FarhopError
from farhop.runner.storage.tensor_files import read_state, write_state
from farhop.runner.tasks import pretrain, train
from farhop.runner.training.gradient_learner import GradientLearner
from farhop.runner.tricks.pseudo_labels import RLU

BRIEF = (*EASY, "device=cpu", "wandb.mode=disabled", "train.epochs=4")
MEAN_TEACHER = "trick.mcr.warmup=0 trick.mcr.refresh=2 trick.mcr.threshold=0.26 trick.mcr.final_threshold=0.25"
STAGES = "trick.rlu.stages=2 trick.rlu.threshold=0.3"


def run(output, overrides, task=train, **changes):
    return task.run(compose(*BRIEF, *overrides.split()) | {"output": str(output)} | changes)


@pytest.fixture
def epochs(monkeypatch):
    """The stage and epoch of all that is trained."""
    trained, train_epoch = [], GradientLearner.train_epoch

    def counted(learner, epoch):
        trained.append((learner.stage.index, epoch))
        return train_epoch(learner, epoch)

    monkeypatch.setattr(GradientLearner, "train_epoch", counted)
    return trained


def run_in_pieces(output, overrides, interrupt, task=train, length=1):
    for attempt in range(50):
        interrupt(length)
        try:
            run(output, overrides, task)
        except KeyboardInterrupt:
            continue
        return attempt
    raise AssertionError("The run makes no headway")


@pytest.mark.parametrize(
    "overrides",
    [
        f"model.hops=2 model.labels=published model.batch_norm=all train.batch_size=64 trick=[rlu,mcr] {STAGES} "
        f"{MEAN_TEACHER} trick.mcr.evaluation_decay=0.5 trick.mcr.batch_size=100",
        f"model=gcn trick=[sle,mcr,correct_smooth] trick.sle.stages=2 trick.sle.threshold=0.3 {MEAN_TEACHER} "
        "trick.mcr.perturbation=drop_edge",
        "model=sage train.fanouts=3 train.batch_size=40 split.inductive=true trick=distill",
        f"model=mlp trick=[rlu,scr] {STAGES} trick.scr.nodes=previous_stage trick.scr.threshold=0.26",
        "model=mlp dataset.noise=9 train.lr=0.3 train.epochs=30 train.patience=2 train.select=loss",
    ],
)
def test_a_run_stopped_after_every_epoch_equals_an_unbroken_one(overrides, interrupt, epochs, tmp_path):
    run(tmp_path / "whole", overrides)
    unbroken = list(epochs)
    epochs.clear()
    assert run_in_pieces(tmp_path / "pieces", overrides, interrupt) == len(unbroken)
    assert epochs == unbroken
    assert outcomes(tmp_path / "pieces") == outcomes(tmp_path / "whole")
    assert not list(tmp_path.rglob("*progress*"))


@pytest.mark.parametrize("model", every_model("sagn", "gbp", "jknet", "hgt", "phgcn"))
def test_every_model_goes_on(model, interrupt, tmp_path):
    run(tmp_path / "whole", f"model={model} train.epochs=3")
    assert run_in_pieces(tmp_path / "pieces", f"model={model} train.epochs=3", interrupt, length=2) == 1
    assert outcomes(tmp_path / "pieces") == outcomes(tmp_path / "whole")


@pytest.mark.parametrize("overrides", ["pretrain.sampler=budget pretrain.sampler_width=16", "objective=dgi"])
def test_pre_training_goes_on(overrides, interrupt, tmp_path):
    overrides += " task=pretrain model=gcn pretrain.epochs=3 pretrain.steps_per_epoch=4 pretrain.batch_size=64"
    run(tmp_path / "whole", overrides, pretrain)
    assert run_in_pieces(tmp_path / "pieces", overrides, interrupt, pretrain) == 3
    assert outcomes(tmp_path / "pieces") == outcomes(tmp_path / "whole")


def test_the_command_says_what_happened_and_a_teacher_goes_on(farhop, interrupt, tmp_path):
    settings = *BRIEF, "model=mlp", "trick=distill", "trick.distill.teacher=sgc"
    whole = farhop(*settings)
    interrupt(2)
    stopped = farhop(*settings, output="out")
    assert (stopped.code, stopped.results[0]["status"], stopped.results[0]["stopped"]) == (143, "failed", "interrupted")
    assert "Repeat the command" in stopped.err
    assert "teacher sgc, seed 0: going on after epoch 2" in farhop(*settings, output="out").err
    assert outcomes(tmp_path / "out") == outcomes(whole.output)


def test_a_second_ctrl_c_does_not_wait_for_the_save(interrupt, tmp_path):
    interrupt(2, signal.SIGINT, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "model=sgc")
    assert not list(tmp_path.glob("*/inner/*/progress.safetensors"))


def test_a_signal_that_its_owner_ignores_saves_and_goes_on(interrupt, tmp_path):
    saves = []
    before = signal.signal(signal.SIGTERM, lambda *_: saves.extend(tmp_path.glob("*/inner/*/progress.safetensors")))
    try:
        interrupt(2)
        (result,) = run(tmp_path, "model=sgc")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (len(saves), result["stages"][0]["epochs"]) == (1, 4)


@pytest.fixture
def stopped(interrupt, epochs, tmp_path):
    """The progress of a run that has done 3 of its 4 epochs."""
    interrupt(3)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "model=sgc")
    epochs.clear()
    return next(tmp_path.glob("*/inner/*/progress.safetensors"))


@pytest.mark.parametrize(
    ("change", "trained"), [("", 1), ("rerun=true", 4), ("train.lr=0.1", 4), ("dataset.seed=1", 4)]
)
def test_only_the_same_run_goes_on(change, trained, stopped, epochs, tmp_path):
    run(tmp_path, f"model=sgc {change}")
    assert len(epochs) == trained


def test_an_interrupted_rerun_goes_on_and_keeps_the_old_result(interrupt, epochs, tmp_path):
    run(tmp_path, "model=sgc")
    old = outcomes(tmp_path)
    interrupt(3)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "model=sgc", rerun=True)
    assert outcomes(tmp_path) == old
    run(tmp_path, "model=sgc", rerun=True)
    assert (len(epochs), outcomes(tmp_path)) == (8, old)


def test_earlier_attempts_count_in_the_time(stopped, tmp_path):
    write_state(stopped, read_state(stopped) | {"seconds": 1000})
    assert 1000 < run(tmp_path, "model=sgc")[0]["seconds"] < 1100


def test_damaged_progress_is_trained_again(stopped, epochs, tmp_path, capsys):
    stopped.write_bytes(stopped.read_bytes()[:-9])
    run(tmp_path, "model=sgc")
    assert (len(epochs), "is damaged" in capsys.readouterr().err) == (4, True)


def test_progress_from_a_newer_farhop_is_kept(stopped, tmp_path):
    save_file({name: tensor.clone() for name, tensor in load_file(stopped).items()}, stopped, {"farhop_format": "99"})
    with pytest.raises(FarhopError, match="has format 99"):
        run(tmp_path, "model=sgc")
    assert stopped.exists()


def test_a_trick_that_is_not_resumable_starts_again(interrupt, epochs, tmp_path, monkeypatch):
    monkeypatch.setattr(RLU, "resumable", False)
    interrupt(4 + 3)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, f"model=sgc trick=rlu {STAGES}")
    run(tmp_path, f"model=sgc trick=rlu {STAGES}")
    # It takes no part in the first stage, which is kept.
    assert len(epochs) == 4 + 3 + 4


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("", f"trick=rlu {STAGES} train.pool=all", True),
        ("trick=sle trick.sle.stages=2", "trick=[distill,correct_smooth] train.stage_epochs=[4,2]", True),
        (f"trick=mcr {MEAN_TEACHER}", f"trick=[rlu,mcr] {STAGES} {MEAN_TEACHER}", True),
        ("", f"trick=[rlu,scr] {STAGES} trick.scr.nodes=reliable", True),
        ("", f"trick=[rlu,scr] {STAGES} trick.scr.nodes=reliable trick.scr.evaluation_decay=0.9", False),
        (f"trick=mcr {MEAN_TEACHER}", f"trick=mcr {MEAN_TEACHER} train.pool=all", False),
        ("", f"trick=mcr {MEAN_TEACHER}", False),
        ("", "train.stage_epochs=[3]", False),
        ("", "seed=1", False),
        ("", f"trick=rlu {STAGES} rerun=true", False),
    ],
)
def test_a_first_stage_is_trained_once_where_it_is_the_same(first, second, shared, epochs, tmp_path):
    model = "model.hops=1 model.labels=published"
    run(tmp_path / "both", f"{model} {first}")
    epochs.clear()
    (result,) = run(tmp_path / "both", f"{model} {second}")
    assert ((0, 0) not in epochs) == shared
    if shared:
        run(tmp_path / "alone", f"{model} {second}")
        assert outcomes(tmp_path / "alone").items() <= outcomes(tmp_path / "both").items()
        assert metrics_of(tmp_path / "both" / f"{result['configuration']}_seed0")[0]["stage"] == 0


def test_a_users_trick_sees_its_own_first_stage(epochs, tmp_path, monkeypatch):
    (tmp_path / "watching.py").write_text("from farhop.runner.tricks import Trick\nclass Watching(Trick): pass")
    monkeypatch.syspath_prepend(tmp_path)
    mine = "model=sgc +trick.mine._target_=watching.Watching"
    run(tmp_path, mine)
    run(tmp_path, f"{mine} trick=correct_smooth")
    assert epochs.count((0, 0)) == 2


@pytest.mark.gpu
def test_a_deterministic_run_on_a_gpu_goes_on(interrupt, tmp_path):
    overrides = f"device=cuda deterministic=true model.hops=2 trick=[rlu,mcr] {STAGES} {MEAN_TEACHER}"
    run(tmp_path / "whole", overrides)
    assert run_in_pieces(tmp_path / "pieces", overrides, interrupt) == 8
    assert outcomes(tmp_path / "pieces") == outcomes(tmp_path / "whole")


def test_a_shared_stage_counts_in_the_time(tmp_path):
    run(tmp_path, "model=sgc")
    (path,) = tmp_path.glob("*/inner/*/result.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seconds": 1000}))
    run(tmp_path, "model=sgc trick=rlu")
    (path,) = tmp_path.glob("*_rlu_*/result.json")
    assert 1000 < json.loads(path.read_text())["seconds"] < 1100
