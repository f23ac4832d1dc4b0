"""result.json's costs. The clock is a made-up one, which only the patched steps advance."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import EASY

from farhop.runner.training import costs
from farhop.runner.training.gradient_learner import GradientLearner
from farhop.runner.views.base import View

MLP = *EASY, "model=mlp", "train.epochs=6"


@pytest.fixture
def clock(monkeypatch):
    """A learner's first epoch takes 100 seconds, and a later one its number. A warm prediction takes 0.01."""
    clock, train_epoch, predict = SimpleNamespace(now=0.0, is_warm=False), GradientLearner.train_epoch, View.predict

    def timed_epoch(learner, epoch):
        clock.now += epoch + 1 if vars(learner).get("is_warm") else 100
        learner.is_warm = True
        return train_epoch(learner, epoch)

    def timed_prediction(*arguments):
        clock.now, clock.is_warm = clock.now + (0.01 if clock.is_warm else 100), True
        return predict(*arguments)

    monkeypatch.setattr(GradientLearner, "train_epoch", timed_epoch)
    monkeypatch.setattr(View, "predict", timed_prediction)
    monkeypatch.setattr(costs, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


def times_of(result):
    return result["costs"]["epoch_seconds"], result["costs"]["inference_seconds"]


def test_times_leave_out_validation_and_the_first_call_also_with_a_shared_first_stage(farhop, clock, steps):
    first = farhop(*MLP, output="out").result
    clock.is_warm = False
    results = farhop(*MLP, "trick=correct_smooth", output="out").results
    assert (len(steps), [times_of(each) for each in results]) == (6, [(4, 0.01)] * 2)
    assert {each["costs"]["memory_bytes"] for each in results} == {first["costs"]["memory_bytes"]}


def test_a_resumed_run_keeps_its_earlier_epochs(farhop, clock, interrupt):
    interrupt(4)
    assert farhop(*MLP, output="out").code != 0
    # The epochs 2, 3, 4 and 6.
    assert times_of(farhop(*MLP, output="out").result) == (3, 0.01)


@pytest.mark.parametrize(("dropout", "seconds"), [(0.5, 4), (0, 4.01)])
def test_a_forward_pass_that_validation_makes_ahead_counts_for_the_epoch(dropout, seconds, farhop, clock):
    rates = f"model.dropout={dropout}", "model.input_dropout=0"
    assert times_of(farhop(*EASY, "model=gcn", "auto.tries=1", "train.epochs=6", *rates).result)[0] == seconds


def test_one_epoch_is_never_warm(farhop):
    assert set(farhop(*EASY, "model=mlp", "train.epochs=1").result["costs"]) == {"inference_seconds"}


@pytest.mark.parametrize("dropout", [0.5, 0])
@pytest.mark.full
def test_memory_is_the_models_own_in_every_run_of_a_process(dropout, farhop):
    def mebibytes(hidden):
        settings = f"model.hidden={hidden}", f"model.dropout={dropout}", "model.input_dropout=0", "train.epochs=3"
        return farhop(*EASY, "model=gcn", "auto.tries=1", *settings).result["costs"]["memory_bytes"] / 2**20

    _callers_own = np.ones(2**25)
    # 400 rows of 2^14 floats take 25 MiB, and a step holds at least those and their gradient.
    first, second, small = mebibytes(2**14), mebibytes(2**14), mebibytes(8)
    assert 50 < min(first, second) <= max(first, second) < 200
    assert small < 5
