"""`make gpu` must not fail on its own code while a card is at hand, so its parts run here on the CPU."""

import gpu
import pytest

pytestmark = pytest.mark.full


@pytest.mark.parametrize("name", ["gamlp_float32", "gcn", "sage", "gat"])
def test_a_benchmark_agrees_with_its_baseline(name, monkeypatch):
    monkeypatch.setattr(gpu, "ROUNDS", 1)
    assert gpu.BENCHMARKS[name]("cpu", 300)["ratio"] > 0


def test_a_part_that_fails_or_is_late_is_recorded():
    assert gpu.measured("gcn", 0, "cpu", 300) == {"error": "out of time"}
    assert "device=cuda:99 is not available" in gpu.measured("gcn", 120, "cuda:99", 300)["error"]
