"""An override on an experiment takes effect, or is refused by name."""

import shlex

import pytest
from helpers import EASY

SEARCH = ("-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "train.epochs=2", "model=sgc", "model.hops=1")


@pytest.fixture
def winner(farhop):
    search = farhop(*SEARCH, *EASY, "split=random", "trick=sle", "trick.sle.stages=2")
    return shlex.split(search.out.splitlines()[-1])[1:]


@pytest.mark.full
def test_each_group_replaces_a_winners_own(winner, farhop):
    as_found = farhop(*winner).result
    for words, tricks in [("trick=none", []), ("trick=rlu", ["rlu"]), ("trick=[sle,mcr]", ["sle", "mcr"])]:
        result = farhop(*winner, words).result
        assert (result["tricks"], result["settings"]["train.lr"]) == (tricks, as_found["settings"]["train.lr"])
    assert result["settings"]["trick.sle.stages"] == 2

    result = farhop(*winner, "model=gcn", "model.hidden=7").result
    assert (result["model"], result["settings"]["model.hidden"], result["tricks"]) == ("gcn", 7, ["sle"])
    assert farhop(*winner, "dataset=digits").result["dataset"] == "digits"
    result = farhop(*winner, "split=per_class", "split.train=3").result
    assert (result["protocol"]["split"], result["split"]["train"]) == ("per_class", 12)
    assert farhop(*winner, "model=sgc", "trick=sle").result["configuration"] == as_found["configuration"]


def test_a_published_recipe_loses_its_tricks(farhop):
    run = farhop(
        "experiment=ogbn-products/gamlp_rlu_scr", *EASY, "trick=none", "model.hidden=8", "train.epochs=1", "runs=1"
    )
    assert run.result["tricks"] == []


def test_a_group_that_the_experiment_does_not_fit_is_named_and_the_advice_works(farhop):
    words = "experiment=cora/gcn_classic", "dataset=digits", "model=sgc", "train.epochs=1", "runs=1"
    error = farhop(*words).error
    assert "model=sgc does not fit experiment=cora/gcn_classic" in error
    assert farhop(*words, *shlex.split(error.rpartition("or add ")[2])).result["model"] == "sgc"


def test_tuned_settings_that_do_not_exist_are_not_passed_over(farhop):
    assert "There is no tuned/cora/gamlp.yaml" in farhop("tuned=cora/gamlp").error
    assert [farhop("model=sgc", "train.epochs=1", word).code for word in ("tuned=none", "~tuned")] == [0, 0]
