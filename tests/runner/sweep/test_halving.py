"""Successive halving, and small jobs side by side."""

import json

import pytest
from helpers import EASY, as_written, configured, multilabel_dataset, outcomes, small_dataset

from farhop.runner.core.metrics import METRICS
from farhop.runner.process.interruptions import Pruned
from farhop.runner.select.halving import Mark, Rungs, survivors
from farhop.runner.sweep import side_by_side

SEARCH = "-m", "hydra/sweeper=optuna", *EASY, "dataset.noise=3", "model=mlp", "train.epochs=40"
SEARCH += "train.lr=tag(log,interval(1e-6,0.03))", "hydra.sweeper.n_trials=7"


def marks_of(curves, pause_at=None):
    rungs = Rungs(METRICS["accuracy"], [len(curve) for curve in curves], pause_at)
    for stage, curve in enumerate(curves):
        for epoch, score in enumerate(curve, 1):
            rungs({"stage": stage, "epoch": epoch, "valid": score})
    return rungs.marks


def test_a_slow_starter_goes_on_beside_the_leader():
    level = [marks_of([[score] * 80])[0] for score in (0.7, 0.6, 0.6, 0.5, 0.5)]
    rising = marks_of([[min(0.05 * epoch, 0.9) for epoch in range(1, 81)]])[0]
    assert rising == pytest.approx(Mark(merit=0.5, promise=0.75))
    assert survivors([*level, rising]) == [True, False, False, False, False, True]


def test_the_second_rung_of_a_trick_with_stages_is_in_its_second_stage():
    with pytest.raises(Pruned, match="epoch 30 of stage 2, with 80"):
        marks_of([[0.5] * 80, [0.8] * 80, [0.9] * 80], pause_at=1)
    assert marks_of([[0.5] * 39], pause_at=0) == []


def test_a_search_stops_poor_trials_and_the_others_end_as_without_pauses(farhop, steps):
    halved = farhop(*SEARCH)
    taken = len(steps)
    whole = farhop(*SEARCH, "hydra.sweeper.prune_every=null")
    assert (halved.code, whole.code, len(steps) - taken) == (0, 0, 7 * 40)
    assert taken < 7 * 40 * 0.6
    finished = {name: each for name, each in outcomes(halved.output).items() if each[0]["status"] == "finished"}
    assert 1 < len(finished) < 7
    assert finished == {name: outcomes(whole.output)[name] for name in finished}
    assert "going on" not in halved.err
    assert not list(halved.output.rglob("progress.safetensors"))


def test_candidates_that_are_behind_stop_and_the_winner_is_unchanged(farhop, steps):
    rates = {"hopeless": 1e-7, "good": 0.2, "poor": 1e-6}
    candidates = ",".join(f"{name}:{{train:{{lr:{rate}}}}}" for name, rate in rates.items())
    settings = *EASY, "model=sgc", "train.epochs=40", "train.lr=auto", f"+auto.candidates={{{candidates}}}"
    halved = farhop(*settings).result
    assert (halved["choice"]["name"], halved["choice"]["stopped"]) == ("good", ["hopeless", "poor"])
    assert len(steps) == 5 + 40 + 5
    assert halved["stages"] == farhop(*settings, "auto.halving=false").result["stages"]


@pytest.mark.full
def test_small_jobs_go_side_by_side_with_the_same_results_and_a_large_one_runs_alone(farhop, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(side_by_side, "WORTH_STARTING_SECONDS", 0)
    grid = "-m", *EASY, "model=mlp", "train.epochs=2", "model.layers=3", "model.hidden=8,9,10,2000"
    spread, alone = farhop(*grid), farhop(*grid, "hydra/launcher=basic")
    assert outcomes(spread.output) == outcomes(alone.output)
    logs = sorted(spread.output.glob("multirun/*/*/job.json"))
    assert [len(json.loads(path.read_bytes())["results"]) for path in logs] == [1] * 4
    small = {result["settings"]["model.hidden"]: result["is_small"] for result in spread.results}
    assert small == {8: True, 9: True, 10: True, 2000: False}
    assert [result["command"] for result in spread.results] == [result["command"] for result in alone.results]


def test_workers_get_only_jobs_on_graphs_that_are_known_to_be_small(monkeypatch, tmp_path):
    def launch(launcher, batch, first, sweep):
        launched.append((launcher, [words[1] for words in batch]))
        is_back = [launcher == "pool" and words[1] == "wide" for words in batch]
        results = [{"task": "train", "is_small": words[0] == "dataset=small", "seconds": 9} for words in batch]
        jobs = zip(results, is_back, strict=True)
        return [{"number": first + at, "results": [one], "needs_cores": back} for at, (one, back) in enumerate(jobs)]

    launched = []
    monkeypatch.setattr(side_by_side, "launch", launch)
    monkeypatch.setattr(side_by_side.SideBySide, "_workers", 2)
    batch = [["dataset=small", name] for name in ("a", "b", "wide", "c")] + [["dataset=large", name] for name in "de"]
    jobs = side_by_side.SideBySide("here", lambda _: "pool", lambda: 5).launch(batch, 10, tmp_path)
    assert [job["number"] for job in jobs] == list(range(10, 16))
    assert launched == [("here", ["a"]), ("pool", ["b", "wide", "c"]), *(("here", [n]) for n in ("wide", "d", "e"))]


@pytest.mark.parametrize("metric", ["micro_f1", "average_precision"])
def test_several_labels_are_not_judged_by_an_early_score(metric):
    configuration = configured(as_written("model=gcn", f"metric={metric}"), multilabel_dataset())
    assert not configuration.halves
    assert configured(as_written("model=gcn"), small_dataset()).halves


@pytest.mark.full
def test_the_default_model_learns_biogrid_whose_candidates_all_start_at_chance(farhop, mirror):
    result = farhop("dataset=biogrid", f"mirror={mirror}").result
    assert result["valid"] > 2 * result["constant"]["valid"]
