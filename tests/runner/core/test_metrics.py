"""A metric's direction and format reach every place that compares or shows a score."""

import csv
import re

import optuna
import pytest
from helpers import EASY

from farhop.runner.core.metrics import METRICS, Metric

NOISY = (*EASY, "dataset.noise=4", "train.epochs=8", "metric=micro_f1")
# With one class for each node micro-F1 is accuracy, so these two must make the same choices.
ERRORS = Metric(
    "micro_f1",
    lambda truth, predicted: 10 * (truth != predicted).mean(),
    higher_is_better=False,
    bounds=(0, 10),
    scale=1,
    unit="",
    difference_unit="errors in ten",
)


@pytest.fixture
def both_ways(farhop, monkeypatch):
    def both_ways(*settings):
        rising = farhop(*settings)
        monkeypatch.setitem(METRICS, "micro_f1", ERRORS)
        return rising, farhop(*settings)

    return both_ways


def test_epochs_stages_candidates_and_post_processing_follow_the_direction(both_ways):
    rising, falling = both_ways(*NOISY, "model.label_folds=2", "trick=[sle,correct_smooth]", "train.patience=3")

    def choices(result):
        epochs = [(stage["best_epoch"], stage["epochs"]) for stage in result["stages"]]
        return result["choice"]["name"], epochs, result["kept_stage"], result["not_applied"]

    assert choices(falling.result) == choices(rising.result)
    assert falling.result["test"] == pytest.approx(10 * (1 - rising.result["test"]))
    assert f"valid {falling.result['stages'][0]['valid']:.2f}, test" in falling.err
    assert f" {falling.result['test']:.2f} " in falling.out
    assert "%" not in falling.out


def test_a_report_ranks_and_compares_in_the_direction(both_ways):
    rising, falling = both_ways("-m", *NOISY, "model=mlp,sgc", "runs=5")
    for run in (rising, falling):
        with (run.output / "report.csv").open() as file:
            assert [(row["model"], row["verdict"]) for row in csv.DictReader(file)] == [
                ("sgc", "better"),
                ("mlp", "baseline"),
            ]
    assert "errors in ten, better" in falling.out
    for ending in ("html", "md", "tex"):
        texts = [(run.output / f"report.{ending}").read_text() for run in (rising, falling)]
        assert [bool(re.search(r"valid(ation)? \\?%", text)) for text in texts] == [True, False]


def test_a_search_picks_and_prunes_in_the_direction(both_ways):
    sweeper = "hydra.sweeper.n_trials=4", "hydra.sweeper.startup_trials=2", "hydra.sweeper.prune_every=2"
    runs = both_ways(
        "-m", "hydra/sweeper=optuna", *NOISY, "model=mlp", "train.lr=tag(log,interval(1e-5,0.1))", *sweeper
    )
    rising, falling = (
        optuna.load_study(study_name=None, storage=f"sqlite:///{next(run.output.glob('searches/*.db'))}")
        for run in runs
    )
    assert [trial.state for trial in falling.trials] == [trial.state for trial in rising.trials]
    assert falling.best_trial.number == rising.best_trial.number
    assert f"with {10 * (1 - rising.best_value):.2f} on validation" in runs[1].out
