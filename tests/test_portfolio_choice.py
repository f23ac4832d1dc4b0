"""The scripts that choose and score the members of `model=auto`."""

import graphs
import numpy as np
import portfolio
import pytest
import torch
from helpers import compose
from validating import Validated, validate

from farhop.models.ensemble import Ensemble
from farhop.runner.config import catalog


def task_of(name, seconds=None, **errors):
    trained = {key: Validated(0.5, np.array(own, float), (seconds or {}).get(key, 1)) for key, own in errors.items()}
    return portfolio.Task.of(portfolio.rows_of(name, trained))


def test_the_stored_products_give_the_error_of_farhops_own_ensemble():
    errors = np.random.default_rng(0).normal(0.1, [[[1]], [[1.2]], [[2]]], (3, 50, 4))
    task, flat = task_of("any", **dict(zip("abc", errors, strict=True))), torch.from_numpy(errors).flatten(1)
    ensemble = Ensemble(members=list("abc"), picks=portfolio.PICKS, folds=2)
    ensemble.fit((flat @ flat.T).expand(2, 3, 3))
    mixture = np.tensordot(ensemble.mean_weights, errors, 1)
    assert task.error("abc") == pytest.approx(np.square(mixture).sum(axis=1).mean(), rel=1e-3)
    assert task.error("abc") < task.error("a") == pytest.approx(np.square(errors[0]).sum(axis=1).mean(), rel=1e-3)


def test_a_cheap_member_comes_first_and_a_slow_copy_never():
    errors = {"slow_copy": [[1, 0.5]], "cheap": [[1, 0.5]], "other": [[0.5, 1]]} | {name: [[3, 3]] for name in "wxyz"}
    task = task_of("any", {"slow_copy": 9, "cheap": 0.5}, **errors)
    assert portfolio.ordered([task], [], list(errors), 0.01) == ["cheap", "other"]


def test_the_default_members_are_those_that_the_stored_errors_choose():
    model, pool, tasks = compose("model=auto")["model"], portfolio.pool(), portfolio.tasks()
    assert {key: model[key] for key in ("members", "scouts")} == portfolio.choose(tasks)
    assert [pool[name] for name in model["members"]] == model["members"]
    assert {name for task in tasks for name in task.members} == pool.keys() >= catalog.options("preset").keys()


def test_no_final_graph_informs_the_choice():
    assert {task.name for task in portfolio.tasks()} <= graphs.DEVELOPMENT.keys()
    for graph in graphs.FINAL:
        assert not [settings for settings in graphs.DEVELOPMENT.values() if f"={graph}" in settings]


@pytest.mark.full
def test_validating_gives_a_runs_validation_score(farhop, tmp_path, monkeypatch):
    monkeypatch.setenv("FARHOP_MIRROR", str(tmp_path))
    found = validate("dataset=digits", "sgc train.epochs=20", 0, 60)
    assert found.valid == farhop("dataset=digits", "model=sgc", "train.epochs=20").result["valid"]
    assert 0 < np.square(found.errors).sum(axis=1).mean() < 2 * (1 - found.valid)
