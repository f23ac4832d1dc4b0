"""A run gives the same answer whatever the calling program does, and leaves that program as it was."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from helpers import metrics_of, small_dataset

from farhop.runner import predict, run

DATASET = small_dataset()


def trained(output, *overrides):
    settings = "model=gbp", "train.epochs=10", f"output={output}", "wandb.mode=disabled", "device=cpu"
    return run(DATASET, *settings, *overrides)[0]


def losses(result):
    return [epoch["loss"] for epoch in metrics_of(result["folder"])]


def test_runs_in_threads_give_what_they_give_alone(tmp_path):
    def seeded(seed, name):
        return losses(trained(tmp_path / name, f"seed={seed}"))

    alone, state = [seeded(seed, "alone") for seed in range(3)], torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(seeded, range(3), ["together"] * 3)) == alone
    assert torch.equal(torch.get_rng_state(), state)


@contextmanager
def set_to(setter, value, usual):
    setter(value)
    try:
        yield
    finally:
        setter(usual)


def modes():
    switches = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
    return torch.get_default_dtype(), torch.empty(0).device, *switches


MODES = {
    "float64": lambda: set_to(torch.set_default_dtype, torch.float64, torch.float32),
    "default device": lambda: set_to(torch.set_default_device, "meta", None),
    "device block": lambda: torch.device("meta"),
    "inference": torch.inference_mode,
    "no_grad": torch.no_grad,
    "autocast": lambda: torch.autocast("cpu"),
}


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    result = trained(tmp_path_factory.mktemp("usual"))
    return losses(result), predict(DATASET, result, "predict.probabilities=true", "device=cpu")


@pytest.mark.parametrize("mode", MODES)
def test_the_callers_modes_change_nothing_and_are_kept(mode, usual, tmp_path):
    with MODES[mode]():
        before = modes()
        result = trained(tmp_path)
        predictions = predict(DATASET, result, "predict.probabilities=true", "device=cpu")
        assert modes() == before
    assert losses(result) == usual[0]
    assert predictions.equals(usual[1])


@pytest.mark.full
def test_peak_memory_is_the_runs_own(tmp_path):
    def peak(hidden, seed=0):
        return (
            trained(tmp_path, f"model.hidden={hidden}", "train.epochs=2", f"seed={seed}")["peak_memory_bytes"] / 2**20
        )

    trained(tmp_path)  # It loads the kernels.
    _callers_own = np.ones(2**25)
    # 100 training rows of 2^17 floats take 50 MiB.
    assert min(peak(2**17), peak(2**17, seed=1)) > 50 > peak(8)
