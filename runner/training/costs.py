"""What a model costs once it is warm: an epoch's time and memory, and a prediction's time."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from statistics import median_low

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from farhop.runner.core.problem import Scores
from farhop.runner.process.machine import MemoryMeter
from farhop.runner.training.learner import Learner
from farhop.runner.tricks.stage import Stage
from farhop.runner.views.graph import GraphView
from farhop.runner.views.shared_pass import can_share

# An epoch whose memory is watched runs on fresh pages, which slows it. Later ones matter for tricks with a warm-up.
WATCH_EVERY, WATCH_INTERVAL = 50, 0.002
# A quicker prediction is noisy, and cheap to repeat.
REPEAT_BELOW_SECONDS, REPEATS = 0.2, 2


@dataclass
class CostMeter:
    """Runs a learner's epochs and predictions, and measures them.

    Args:
        figures: result.json's `costs`. Of several stages, each is the largest.
        epochs: The seconds of this stage's epochs, without the first of each attempt.
    """

    figures: dict[str, float] = field(default_factory=dict)
    epochs: list[float] = field(default_factory=list)
    _trained: int = 0
    _last_validation: float = 0

    def train_epoch(self, learner: Learner, epoch: int) -> float:
        stage, is_watched = learner.stage, self._trained % WATCH_EVERY == 1
        ahead = self._last_validation if _validation_works_ahead(stage) else 0
        if is_watched and ahead:
            # This drops what validation kept, so that the epoch takes that memory itself.
            stage.view.predict(stage.model, stage.view.workload.nodes[:2])
            ahead = 0
        with MemoryMeter(stage.view.device, WATCH_INTERVAL) if is_watched else nullcontext() as memory:
            start = time.perf_counter()
            loss = float(learner.train_epoch(epoch))  # It waits for a GPU.
            seconds = ahead + time.perf_counter() - start
        if memory:
            held = sum(each.nbytes for each in tree_leaves(learner.state()) if isinstance(each, Tensor))
            self.add({"memory_bytes": held + memory.rise_on_device})
        if self._trained:
            self.epochs.append(seconds)
        self._trained, self._last_validation = self._trained + 1, 0
        return loss

    def validate(self, predict: Callable[[], Scores]) -> Scores:
        start, scores = time.perf_counter(), predict()
        self._last_validation = time.perf_counter() - start
        return scores

    def end_fit(self) -> None:
        if self.epochs:
            self.add({"epoch_seconds": median_low(self.epochs)})
        self.epochs, self._trained = [], 0

    def infer(self, stage: Stage, predict: Callable[[], Scores], warm_up: Tensor) -> Scores:
        """`predict` scores the workload's nodes. The stage may have been trained elsewhere, so it warms up first."""

        def seconds_of(nodes: Tensor) -> float:
            # Without the learner, which may wait for other processes or remember its answer.
            with torch.random.fork_rng([] if stage.view.device == "cpu" else [stage.view.device]):
                start = time.perf_counter()
                stage.view.predict(stage.validated, nodes)
                return time.perf_counter() - start

        seconds_of(warm_up)
        start, scores = time.perf_counter(), predict()
        if (seconds := time.perf_counter() - start) < REPEAT_BELOW_SECONDS:
            seconds = min(seconds, *(seconds_of(scores.nodes) for _ in range(REPEATS)))
        self.add({"inference_seconds": seconds})
        return scores

    def add(self, figures: dict[str, float]) -> None:
        self.figures |= {name: max(round(value, 6), self.figures.get(name, 0)) for name, value in figures.items()}


def _validation_works_ahead(stage: Stage) -> bool:
    """Whether it makes the next epoch's forward pass, as a `SharedPass`."""
    is_whole = isinstance(stage.view, GraphView) and stage.problem.graph_ids is None
    return is_whole and stage.perturbation is None and stage.validated is stage.model and can_share(stage.model)
