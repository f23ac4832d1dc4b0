import json
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import (
    EASY,
    assert_close,
    blended,
    compose,
    outcomes,
    run_in_memory,
    small_dataset,
    typed_dataset,
)
from tables import accuracy, predictions_in, write_tables

from farhop.data import FarhopError, Graph
from farhop.models.inputs import PortfolioInputs
from farhop.runner.training.gradient_learner import GradientLearner

PLAIN = small_dataset()
AUTO = "model=auto", "model.follow_ups=[]"


def listed(*texts, key="members"):
    return f"model.{key}={json.dumps(texts, separators=(',', ':'))}"


def texts_of(outcome):
    return [member["member"] for member in outcome.members]


@pytest.fixture
def clock(monkeypatch):
    """The portfolio's time passes only in epochs. Each takes `pace` seconds, which may depend on the stage."""
    clock, train_epoch = SimpleNamespace(now=0.0, pace=lambda stage: 1.0), GradientLearner.train_epoch

    def timed(learner, epoch):
        clock.now += clock.pace(learner.stage)
        return train_epoch(learner, epoch)

    monkeypatch.setattr(GradientLearner, "train_epoch", timed)
    monkeypatch.setattr("farhop.data.progress.time", SimpleNamespace(perf_counter=lambda: clock.now, monotonic=float))
    return clock


@pytest.mark.full
def test_with_time_to_spare_it_is_the_ensemble_of_its_members():
    members = listed("mlp", "label_propagation", "sgc"), "train.epochs=10"
    ours, plain = (blended(PLAIN, *model, *members) for model in (AUTO, ["model=ensemble"]))
    assert torch.equal(ours.scores.logits, plain.scores.logits)
    assert ours.left_out == {}


@pytest.mark.full
def test_members_are_shortened_or_left_out_to_keep_the_time_and_the_run_can_be_repeated(farhop, clock):
    members = listed("mlp", "sgc", "gcn train.epochs=12", "sage", "gbp", "s2gc", "sign", "gat", "jknet")
    command, trained = (*EASY, "model=auto", "auto.tries=1"), []
    clock.pace = lambda stage: trained.append(type(stage.model).__name__) or 1.0
    done = farhop(*command, members, "model.minutes=2.85", listed("trick=correct_smooth", key="follow_ups"))
    result = done.result
    assert 0.7 * 171 <= clock.now <= 171
    assert result["seconds"] == pytest.approx(clock.now, abs=5)
    texts = [member["member"] for member in result["members"]]
    # The first gets the 50 epochs that are useful. Those that timed it are kept, and none is trained twice.
    assert texts[0] == "mlp train.epochs=50"
    assert trained.count("MLP") == 50
    assert "too slow for the time" in result["left_out"].values()
    assert len(texts) + len(result["left_out"]) == 10
    again = farhop(*command, *result["repeat"])
    assert [member["member"] for member in again.result["members"]] == texts
    assert (again.folder / "scores.safetensors").read_bytes() == (done.folder / "scores.safetensors").read_bytes()


def test_there_is_an_answer_however_short_the_time(clock):
    outcome = blended(PLAIN, "model=auto", listed("gcn", "mlp"), "auto.tries=1", "model.minutes=0.001")
    assert texts_of(outcome) == ["gcn train.epochs=10"]
    assert set(outcome.left_out.values()) == {"the time ran out"}
    assert outcome.valid > 0.7


@pytest.mark.parametrize("trick", ["none", "mcr"])
def test_a_member_that_slows_down_ends_at_the_limit(trick, clock, steps):
    clock.pace = lambda stage: 5.0 if len(steps) >= 35 else 0.01
    members = listed("sgc train.epochs=20", f"gcn trick={trick}")
    outcome = blended(PLAIN, *AUTO, members, "auto.tries=1", "train.epochs=60", "model.minutes=1")
    assert len(steps) == 20 + 15 + 12
    if trick == "none":
        assert texts_of(outcome)[1] == "gcn trick=none train.epochs=27"
    else:  # Its schedule depends on its length.
        assert outcome.left_out == {"gcn trick=mcr": "the time ran out"}


def test_a_trick_on_a_slow_starter_is_not_stopped_for_starting_as_slowly():
    slow = "sgc train.lr=1e-7 train.epochs=60"
    outcome = blended(PLAIN, *AUTO, listed(slow, "label_propagation", f"{slow} trick=correct_smooth"), "auto.tries=1")
    assert outcome.left_out == {}


@pytest.mark.full
def test_a_member_far_behind_is_stopped_early(steps):
    outcome = blended(
        PLAIN, *AUTO, listed("label_propagation", "mlp train.lr=1e-7", "gcn train.epochs=60"), "auto.tries=1"
    )
    assert texts_of(outcome) == ["label_propagation", "gcn train.epochs=60"]
    assert outcome.left_out["mlp train.lr=1e-7"].startswith("far behind")
    assert len(steps) == 50 + 60


@pytest.mark.full
def test_follow_ups_go_to_the_best_member_that_can_take_them():
    follow_ups = listed("trick=correct_smooth", "trick=rlu", key="follow_ups")
    outcome = blended(PLAIN, "model=auto", listed("mlp", "label_propagation", "sgc"), follow_ups, "train.epochs=10")
    ranked = [each["member"] for each in sorted(outcome.members[:3], key=lambda each: -each["valid"])]
    assert ranked[0] == "label_propagation"
    assert texts_of(outcome)[3:] == ["label_propagation trick=correct_smooth", f"{ranked[1]} trick=rlu"]


@pytest.mark.full
def test_what_does_not_suit_the_graph_or_the_memory_is_left_out(farhop):
    members = listed("gcn", "label_propagation"), listed("trick=rlu", key="follow_ups")
    bare = blended(replace(PLAIN, features=None), "model=auto", *members)
    assert "needs node features" in bare.left_out["gcn"]
    assert "nothing to train" in bare.left_out["label_propagation trick=rlu"]
    done = farhop(*EASY, *AUTO, listed("gcn model.hidden=1000000", "label_propagation"), "memory_gb=1")
    assert "memory" in done.result["left_out"]["gcn model.hidden=1000000"]
    assert "Left out gcn model.hidden=1000000" in done.err
    assert [path.name for path in done.folder.glob("members/*")] == ["1"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ([listed("mlp", "gcn model.hiden=3")], "In 'gcn model.hiden=3' of model.members"),
        ([listed("mlp", "auto")], "cannot be an ensemble"),
        ([listed("mlp"), listed("trick=rlw", key="follow_ups")], "trick=rlw"),
        ([listed("mlp"), listed("model.hops=3", key="follow_ups")], "model.hops"),
        ([listed("trees trick=scr")], "No member of model.members could be trained.*gradient steps"),
        (["model.minutes=0"], "model.minutes"),
    ],
)
def test_mistakes_stop_the_run_before_any_training(settings, cause, farhop, steps):
    with pytest.raises(FarhopError, match=cause):
        blended(PLAIN, "model=auto", *settings)
    assert not steps


@pytest.mark.full
def test_a_resumed_run_keeps_its_decisions(farhop, clock, interrupt, tmp_path):
    command = (
        *EASY,
        *AUTO,
        listed("gcn", "mlp train.lr=1e-7", "sgc train.epochs=12", "sage"),
        "model.minutes=5",
        "auto.tries=1",
    )
    whole = farhop(*command)
    assert whole.result["left_out"]
    # In the last member, after it has been shortened.
    interrupt(int(clock.now) - 5)
    assert farhop(*command, output="out").code == 143
    before = clock.now
    assert farhop(*command, output="out").result["repeat"] == whole.result["repeat"]
    assert clock.now - before < 10
    assert outcomes(tmp_path / "out") == outcomes(whole.output)


@pytest.mark.full
def test_a_moved_run_predicts_on_a_grown_graph(farhop, tmp_path):
    members = listed("trees trick=scr", "many_labels", "gcn", "label_propagation")
    files = write_tables(tmp_path / "old", range(260))
    done = farhop(*files, "dataset.label=topic", "model=auto", members, "train.epochs=10", "predictions=true")
    folder = shutil.move(done.folder, tmp_path / "moved")

    def predicted(*words):
        return predictions_in((tmp_path / farhop("task=predict", f"checkpoint={folder}", *words).out.strip()).parent)

    confidences = (
        [float(row["confidence"]) for row in each.values()] for each in (predicted(), predictions_in(folder))
    )
    assert_close(*confidences)
    assert accuracy(predicted(*write_tables(tmp_path / "grown", labelled=0)), range(260, 300)) > 0.8


@pytest.mark.parametrize(("labels", "members"), [(59, ["sgc", "mlp"]), (60, ["mlp"])])
def test_some_members_train_only_where_under_a_fifth_of_the_nodes_are_labelled(labels, members):
    settings = listed("sgc", "mlp"), listed("sgc", key="for_few_labels"), "train.epochs=2"
    outcome = blended(replace(PLAIN, train=PLAIN.train[:labels]), *AUTO, *settings)
    assert texts_of(outcome) == members
    assert ("sgc" in outcome.left_out) == (labels == 60)


def test_a_users_own_list_of_members_loses_none_where_labels_are_many():
    members = ["gbp", "gprgnn", "many_labels"]
    assert texts_of(blended(PLAIN, *AUTO, listed(*members), "train.epochs=2")) == members


def test_later_members_take_the_best_members_direction_if_choosing_is_slow_and_a_repeat_agrees(clock):
    clock.pace = lambda stage: 0.2
    random = np.random.default_rng(0)
    targets = [random.choice(np.flatnonzero(PLAIN.labels == label)) for label in PLAIN.labels.repeat(3)]
    edges = np.c_[np.arange(300).repeat(3), targets]
    directed = replace(PLAIN, graph=Graph(edges, 300), direction_matters=True)
    members = "sgc", "label_propagation", "gcn auto.tries=1", "mlp", "gbp model.direction=in"
    outcome = blended(directed, *AUTO, listed(*members), "train.epochs=10")
    leader = max(outcome.members[:2], key=lambda member: member["valid"])["member"]
    best = run_in_memory(directed, f"model={leader}", "train.epochs=10").fields["choice"]["name"]
    assert texts_of(outcome) == [*members[:2], f"gcn auto.tries=1 model.direction={best}", *members[3:]]
    again = blended(directed, *AUTO, listed(*texts_of(outcome)), "train.epochs=10", "model.minutes=null")
    assert torch.equal(again.scores.logits, outcome.scores.logits)
    assert texts_of(blended(directed, *AUTO, listed(*members), "train.epochs=10", "model.minutes=10")) == list(members)


@pytest.mark.full
@pytest.mark.parametrize("dataset", [PLAIN, typed_dataset()], ids=["plain", "typed"])
def test_every_default_member_trains(dataset):
    members = compose("model=auto")["model"]["members"]
    outcome = blended(dataset, "model=auto", listed(*(f"{name} train.epochs=3" for name in members)))
    assert not [text for text in outcome.left_out if "trick=" not in text]
    assert outcome.valid > 0.5


@pytest.mark.full
@pytest.mark.parametrize("model", ["auto", "ensemble"])
def test_a_full_disk_stops_the_run_and_counts_against_no_member(model, farhop, start_farhop, tmp_path):
    command = *EASY, f"model={model}", listed("label_propagation", "mlp model.hidden=4000"), "train.epochs=3"
    command += ("model.follow_ups=[]",) * (model == "auto")
    job = start_farhop(*command, prefix=["prlimit", "--fsize=100000"])
    assert "Cannot write" in job.communicate()[1]
    assert job.returncode == 1
    assert len(farhop(*command, output="output").result["members"]) == 2


def test_without_lightgbm_the_other_members_train(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.delitem(sys.modules, "farhop.models.trees", raising=False)
    monkeypatch.delattr("farhop.models.trees", raising=False)
    outcome = blended(PLAIN, *AUTO, listed("trees", "sgc"), "train.epochs=3")
    assert texts_of(outcome) == ["sgc"]
    assert "need LightGBM" in outcome.left_out["trees"]


def test_trees_that_cannot_end_an_epoch_in_time_stop_after_one_round(clock, monkeypatch):
    import lightgbm

    update = lightgbm.Booster.update

    def slow(booster, **arguments):
        clock.now += 10
        return update(booster, **arguments)

    monkeypatch.setattr(lightgbm.Booster, "update", slow)
    outcome = blended(PLAIN, *AUTO, listed("label_propagation", "trees", "sgc train.epochs=10"), "model.minutes=1")
    assert outcome.left_out == {"trees": "the time ran out"}
    assert clock.now == 10 + 10


def test_a_later_stage_is_shortened_and_the_first_is_kept(farhop, clock, steps):
    clock.pace = lambda stage: 2.0 if stage.index else 0.01
    command = *EASY, *AUTO, "auto.tries=1", "train.epochs=60"
    done = farhop(*command, listed("gcn trick=rlu trick.rlu.stages=2"), "model.minutes=1")
    assert done.result["members"][0]["member"].endswith("train.stage_epochs=[60,27]")
    assert len(steps) == 60 + 27
    again = farhop(*command, *done.result["repeat"])
    assert (again.folder / "scores.safetensors").read_bytes() == (done.folder / "scores.safetensors").read_bytes()


def test_an_interrupted_member_has_spent_its_time(farhop, clock, interrupt, tmp_path):
    interrupt(20)
    assert farhop(*EASY, *AUTO, listed("sgc train.epochs=30"), output="out").code == 143
    (trials,) = tmp_path.glob("out/*/selection/members.json")
    assert json.loads(trials.read_text())["trials"][0]["seconds"] == 20


def test_the_final_model_drops_the_members_that_the_time_does_not_allow(farhop, clock, tmp_path):
    clock.pace = lambda stage: 0.01 if len(stage.problem.held_out) else 50
    files = (
        *write_tables(tmp_path),
        "dataset.label=topic",
        "split.cross_validate=false",
        "train.select=loss",
        "train.epochs=10",
    )
    done = farhop(*files, *AUTO, listed("mlp", "mlp model.hidden=65"), "model.minutes=1", "predictions=true")
    weights = [member["weight"] for member in done.result["members"]]
    assert sum(map(bool, weights)) > 1
    assert [path.name for path in done.folder.glob("final/members/*")] == [str(np.argmax(weights))]
    assert accuracy(predictions_in(done.folder), range(200, 300)) > 0.5


@pytest.mark.parametrize(
    ("labels", "order"), [(60, ["sgc", "follow-up", "sign"]), (59, ["follow-up", "sgc", "sign"])], ids=["many", "few"]
)
def test_the_best_scouts_kind_goes_first_and_with_few_labels_the_follow_ups(labels, order):
    settings = listed("mlp", "sign", "sgc", "label_propagation"), listed("trick=correct_smooth", key="follow_ups")
    settings += "+model.scouts={mlp:[sign],label_propagation:[sgc]}", "train.epochs=1", "train.lr=1e-7"
    texts = texts_of(blended(replace(PLAIN, train=PLAIN.train[:labels]), "model=auto", *settings))
    assert ["follow-up" if "trick" in text else text for text in texts] == ["mlp", "label_propagation", *order]
    unlimited = blended(PLAIN, *AUTO, settings[0], *settings[2:], "model.minutes=null")
    assert texts_of(unlimited) == ["mlp", "sign", "sgc", "label_propagation"]


def test_members_that_scout_for_each_other_both_train():
    settings = listed("mlp", "sgc"), "+model.scouts={mlp:[sgc],sgc:[mlp]}", "train.epochs=1"
    assert texts_of(blended(PLAIN, *AUTO, *settings)) == ["mlp", "sgc"]


@pytest.mark.parametrize(
    ("members", "pace", "advice"),
    [
        (["sgc train.lr=0.001 train.select=loss"], 1, "help, since sgc was still learning. Try model.minutes=5."),
        (["sgc train.lr=0.001 train.select=loss"], 0.1, "not help"),
        (["sgc"], 1, "not help"),
        (["label_propagation", "sgc"], 20, "help, since sgc found no time"),
    ],
    ids=["cut while learning", "not cut", "cut after its best", "left out"],
)
def test_it_says_whether_more_time_would_help(members, pace, advice, farhop, clock):
    clock.pace = lambda stage: pace
    done = farhop(*EASY, *AUTO, listed(*members))
    assert f"More time would probably {advice}" in done.err
    assert done.result["more_time_helps"] == (advice != "not help")


@pytest.mark.parametrize(
    ("nodes", "edges", "minutes", "seconds"),
    [
        (300, 1000, "auto", 60),
        (80_000, 0, "auto", 120),
        (40_000, 2 * 10**6, "auto", 180),
        (10**8, 0, "auto", 3600),
        (10**8, 0, 2, 120),
    ],
)
def test_the_default_time_grows_with_the_graph(nodes, edges, minutes, seconds):
    portfolio = PortfolioInputs((), (), minutes, (), ())
    assert portfolio.seconds(nodes, edges) == seconds


@pytest.mark.parametrize(("batch", "expected"), [("null", None), (10, "mlp train.batch_size=10 train.epochs=4")])
def test_a_few_epochs_are_enough_if_they_have_many_steps(batch, expected, clock):
    clock.pace = lambda stage: 12.0
    outcome = blended(PLAIN, *AUTO, listed("label_propagation", f"mlp train.batch_size={batch}"))
    assert texts_of(outcome)[1:] == [expected] * bool(expected)
