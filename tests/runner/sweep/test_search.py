"""Real Optuna and a real SQLite study, and the command line of a W&B sweep."""

import shlex
import shutil
import signal
from pathlib import Path

import optuna
import pytest
import wandb
import yaml
from helpers import EASY, small_dataset, write_ogb
from own_code import edit_helper
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args
from wandb_log import read_log, values

from farhop.runner.training.gradient_learner import GradientLearner

SEARCH = ("-m", "hydra/sweeper=optuna", "train.epochs=6")
HARD = (*EASY, "dataset.noise=3", "model=mlp")


def trials(run):
    (path,) = run.output.glob("searches/*.db")
    return optuna.load_study(study_name=path.stem, storage=f"sqlite:///{path}").trials


def story(run):
    return [(trial.state.name, trial.params, trial.value) for trial in trials(run)]


def test_a_search_maximises_validation_and_its_winner_runs_as_it_is(farhop):
    settings = *HARD, "trick=rlu", "trick.rlu.stages=2", "runs=2", "seed=100", "model.hidden=8"
    search = farhop(*SEARCH, *settings, "hydra.sweeper.n_trials=4", "hydra.sweeper.n_jobs=3", output="my runs?")
    assert search.code == 0, search.err
    logs = "".join(path.read_text() for path in search.output.rglob("job.log"))
    assert (": valid " in logs, ", test " in logs + search.err) == (True, False)
    found = optuna.load_study(study_name=None, storage=f"sqlite:///{shutil.copy(*search.output.glob('*/*.db'), '.')}")
    assert found.trials[0].params == {}
    assert {"model/mlp: train.lr", "trick/rlu: trick.rlu.threshold"} < found.trials[1].params.keys()
    assert not any(key.endswith(("hidden", "stages")) for key in found.trials[1].params)
    means = {}
    for result in search.results:
        means[result["configuration"]] = means.get(result["configuration"], 0) + result["valid"] / 2
    assert sorted(means.values()) == pytest.approx(sorted(trial.value for trial in found.trials))

    assert found.best_trial.number > 0
    again = farhop(*shlex.split(search.out.splitlines()[-1])[1:])
    assert [(result["configuration"], result["seed"]) for result in again.results] == [
        (max(means, key=means.get), seed) for seed in (100, 101)
    ]


@pytest.mark.full
def test_typed_sweeps_are_the_whole_space_and_failed_trials_are_survived(farhop):
    sweeps = "train.lr=choice(1e30,0.01)", "model.hidden=int(interval(4,9))", "model.dropout=range(0,0.5,0.1)"
    run = farhop(*SEARCH, *HARD, *sweeps, "hydra.sweeper.n_trials=5")
    states = {(trial.params["train.lr"], trial.state.name) for trial in trials(run)}
    assert (run.code, states) == (0, {("1e+30", "FAIL"), ("0.01", "COMPLETE")})
    assert trials(run)[0].params.keys() == {"train.lr", "model.hidden", "model.dropout"}
    assert "of 5 jobs failed" in run.err


@pytest.mark.full
def test_a_search_without_any_score_fails_and_uses_up_no_trial(farhop, tmp_path):
    settings = *SEARCH, "dataset=ogbn-arxiv", "mirror=mirror", "model=sgc", "hydra.sweeper.n_trials=2"
    run = farhop(*settings, "fail_fast=true", output="out")
    assert (run.code, "1 of 1 jobs failed" in run.err, list(run.output.rglob("experiment"))) == (1, True, [])
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    assert [state for state, _, _ in story(farhop(*settings, output="out"))] == ["COMPLETE"] * 2


@pytest.mark.full
def test_poor_trials_are_pruned_and_an_interrupted_search_ends_as_an_unbroken_one(farhop, monkeypatch):
    pruning = "hydra.sweeper.startup_trials=2", "hydra.sweeper.prune_every=2", "hydra.sweeper.n_trials=6"
    settings = *SEARCH, *HARD, "runs=2", "train.lr=tag(log,interval(1e-5,0.1))", *pruning
    whole = farhop(*settings)
    pruned = [result for result in whole.results if result.get("stopped") == "pruned"]
    assert 0 < len(pruned) <= [state for state, _, _ in story(whole)].count("PRUNED")
    assert (whole.code, "failed:" in whole.err) == (0, False)

    train_epoch, calls = GradientLearner.train_epoch, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 21:
            signal.raise_signal(signal.SIGINT)
        return train_epoch(*arguments)

    monkeypatch.setattr(GradientLearner, "train_epoch", interrupted)
    stopped = farhop(*settings, output="out")
    assert (stopped.code, [state for state, _, _ in story(stopped)]) == (130, ["COMPLETE"])
    resumed = farhop(*settings, output="out")
    assert "going on after epoch 1" in resumed.err
    assert story(resumed) == story(whole)
    assert resumed.out.count("synthetic (generated)  mlp") == whole.out.count("synthetic (generated)  mlp") > 1


def test_a_study_never_goes_on_with_other_data_or_settings(farhop, tmp_path):
    dataset = small_dataset()
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)
    data = "dataset=ogbn-arxiv", "mirror=mirror", "model=sgc"
    settings = *SEARCH, *data, "hydra.sweeper.n_trials=1", "hydra.sweeper.study_name=mine"
    winner = shlex.split(farhop(*settings, output="out").out.splitlines()[-1])[1:]
    assert "already finished" in farhop(*winner, output="out").err
    assert "has other settings" in farhop(*settings, "seed=1", output="out").error
    dataset.features[0, 0] += 1
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)
    assert "has other settings, data or code" in farhop(*settings, output="out").error


def test_a_changed_search_starts_a_study_beside_the_old_one(farhop):
    settings = *SEARCH, *EASY, "model=gamlp", "hydra.sweeper.n_trials=1"
    runs = [farhop(*settings, *change, output="out") for change in ([], ["auto.tries=1"], [])]
    assert ["goes on after" in run.err for run in runs] == [False, False, True]
    assert len(list(runs[0].output.glob("searches/*.db"))) == 2


def test_a_study_never_goes_on_with_another_swept_models_changed_code(farhop, mine):
    settings = "--config-dir=mine", *SEARCH, *EASY, "model=own,sgc", "hydra.sweeper.n_trials=4"
    first = farhop(*settings, output="out")
    assert {result["model"] for result in first.results} == {"sgc", "own"}
    edit_helper(mine.parent, 2)
    assert "has changed since the study" in farhop(*settings, output="out").error
    assert farhop(*settings, "hydra.sweeper.study_name=second", output="out").code == 0


@pytest.mark.full
def test_a_swept_model_brings_its_own_ready_space(farhop):
    models = "model=sgc,label_propagation", "hydra.sweeper.ready_spaces=true", "hydra.sweeper.n_trials=4"
    run = farhop(*SEARCH, *EASY, *models)
    assert {trial.params["model"] for trial in trials(run)} == {"sgc", "label_propagation"}
    for trial in trials(run)[1:]:
        assert {key.partition(":")[0] for key in trial.params} == {"model", f"model/{trial.params['model']}"}
        assert trial.state.name == "COMPLETE"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("seed=0,1", "A search cannot choose seed"),
        ("split=public,random", "A search cannot choose split"),
        ("train.lr=tag(log,interval(0,1))", "above 0 on a log scale"),
        ("model.hidden=range(4,4)", "has no values"),
        ("model.hiden=4,8", "Did you mean model.hidden?"),
        ("hydra.sweeper.ready_spaces=false", "There is nothing to search"),
        ("hydra.sweeper.n_trials=0", "hydra.sweeper.n_trials=0 is not valid"),
        ("hydra.sweeper.study_name=../x", "hydra.sweeper.study_name=../x is not valid"),
        ("hydra.sweeper.storage=nowhere", "Check hydra.sweeper.storage"),
        ("task=list", "only task=train"),
    ],
)
def test_a_mistake_starts_no_trial(arguments, message, farhop):
    run = farhop(*SEARCH, arguments)
    assert message in run.error
    assert not run.results


def test_the_wandb_sweeps_command_gives_the_agent_one_run_with_its_metric(farhop, mirror, monkeypatch):
    sweep = yaml.safe_load((Path(__file__).parents[3] / "docs" / "wandb_sweep.yaml").read_text())
    drawn = {
        key: {"value": about.get("min", about.get("values", [0])[0])} for key, about in sweep["parameters"].items()
    }
    macros = create_sweep_command_args({"args": drawn})
    program, *arguments = (word for part in sweep["command"] for word in macros.get(part[2:-1], [part]))
    assert program == "farhop"
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep")
    # The second command skips its runs, and the agent still needs their score.
    for run_id in ("first", "second"):
        wandb.teardown()
        monkeypatch.setenv("WANDB_RUN_ID", run_id)
        run = farhop(*arguments, f"mirror={mirror}", "train.epochs=2", "wandb.mode=offline", output="out")
        wandb.teardown()
        log = read_log(run.output)
        assert (log["run"][0].run_id, log["run"][0].sweep_id) == (run_id, "sweep")
        score = values(log["history"][-1].item)[sweep["metric"]["name"]]
        assert score == pytest.approx(sum(result["valid"] for result in run.results) / 3)
        assert run.results[0]["settings"]["train.weight_decay"] == 1e-5
        shutil.rmtree(run.output / "wandb")
