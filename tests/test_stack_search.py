"""The search that chose the `best` recipes."""

import optuna
import pytest
import stacks
from helpers import compose
from validating import validate, validate_taught

from farhop.runner.config.arguments import for_hydra

GRAPHS = list(stacks.KNOWN)
KNOWN_AS = {"grand": "grand", "gamlp": "gamlp_rlu", "gbp": "gbp_stack"}


def settings_of(*words):
    config = compose(*map(for_hydra, words))
    return {key: config[key] for key in ("dataset", "trick", "features", "train")} | config["model"] | {"name": None}


def stack_on(graph, words):
    return settings_of(f"dataset={graph}", f"model={words[0]}", *words[1:], "~tuned")


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_best_recipe_is_the_winner_on_validation(graph):
    assert settings_of(f"experiment={graph}/best") == stack_on(graph, stacks.winner(graph))
    for seed in stacks.FINAL_SEEDS:
        trained = {row["family"]: row["stack"] for row in stacks.trainings(graph, seed) if row["stack"]}
        assert trained == stacks.finalists(graph)


@pytest.mark.full
@pytest.mark.parametrize("graph", GRAPHS)
def test_the_known_entries_are_the_recipes(graph):
    for family, stack in stacks.KNOWN[graph].items():
        assert stack_on(graph, stack.split()) == settings_of(f"experiment={graph}/{KNOWN_AS[family]}")


@pytest.mark.parametrize("family", stacks.FAMILIES)
def test_a_draw_sets_only_the_tricks_that_it_has(family):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    for _ in range(3):
        assert all(
            "_target_" in trick
            for trick in stack_on("cora", stacks.draw(family, study.ask()).split())["trick"].values()
        )


@pytest.mark.full
def test_one_training_gives_the_figures_of_the_members_and_of_the_student(farhop, tmp_path, monkeypatch):
    monkeypatch.setenv("FARHOP_MIRROR", str(tmp_path))
    members = ["gbp trick=rlu train.epochs=20", "sgc train.epochs=20"]
    model, *words = stacks.taught(members)
    *trained, _, student = validate_taught("digits", [model, *words], 0)
    assert [each.brier for each in trained] == pytest.approx([validate("digits", each, 0).brier for each in members])
    assert student.valid == farhop("dataset=digits", f"model={model}", *words).result["valid"]
