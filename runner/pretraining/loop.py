"""The pre-training loop: epochs, steps, validation, selection."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.progress import progress, say
from farhop.models.layered import LayeredModel
from farhop.runner.config.settings import PretrainSettings
from farhop.runner.pretraining.batches import Batches
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.objective import Objective
from farhop.runner.pretraining.small_features import amplified, gain_for
from farhop.runner.storage.autosave import Autosave, optimizer_state, restore_optimizer
from farhop.runner.storage.run_folder import Log
from farhop.runner.storage.tensor_files import State

FEWEST_STEPS, MOST_VALID_BATCHES = 31, 16
# The released one-cycle schedule: the learning rate over its peak, at these shares of the steps.
SCHEDULE = ((0, 0.02, 1), (0.04, 1, 0.0004))


@dataclass
class Pretrainer:
    """Trains one encoder on one objective. `input_weights` are the encoder's matrices that read the features."""

    model: LayeredModel
    objective: Objective
    corpus: Corpus
    batches: Batches
    settings: PretrainSettings
    log: Log
    title: str
    input_weights: list[nn.Parameter]

    def train(self, seed: int, autosave: Autosave) -> dict[str, Any]:
        """Leaves the model at the epoch with the lowest validation loss, and returns that epoch's figures."""
        settings, random = self.settings, np.random.default_rng(seed)
        steps = settings.steps_per_epoch or max(FEWEST_STEPS, len(self.corpus.train) // settings.batch_size)
        both = nn.ModuleList([self.model, self.objective])
        groups = amplified(both, self.input_weights, gain_for(self.corpus, settings.feature_length))
        for group in groups:  # AdamW multiplies the decay by the rate.
            group["weight_decay"] = settings.weight_decay / group["gain"]
        optimizer = torch.optim.AdamW(groups, settings.lr, eps=1e-6, fused=True)
        waiting: deque[np.ndarray] = deque()
        targets, best = self._training_targets(random, waiting), {"valid_loss": math.inf}
        state: State = {}
        lines: list[dict[str, float]] = []

        def snapshot() -> State:
            drawn = {"random": random.bit_generator.state, "waiting": torch.from_numpy(np.array(waiting))}
            kept = {"best": best, "best_weights": state, "metrics": lines}
            return {"weights": both.state_dict(), "optimizer": optimizer_state(optimizer), **drawn, **kept}

        if saved := autosave.load():
            both.load_state_dict(saved["weights"])
            restore_optimizer(optimizer, saved["optimizer"])
            random.bit_generator.state = saved["random"]
            waiting.extend(saved["waiting"].numpy())
            best, state, lines = saved["best"], saved["best_weights"], saved["metrics"]
            autosave.restore_generators(saved)
            for line in lines:
                self.log(line)
            say(f"{self.title}: going on after epoch {len(lines)}")

        def learn(epoch: int, advance: Any) -> Iterator[dict[str, Tensor]]:
            for step, nodes in enumerate(islice(targets, steps), start=(epoch - 1) * steps):
                if losses := self._losses(nodes, random, epoch / settings.epochs):
                    losses["loss"].backward()
                    if settings.max_gradient_norm:
                        nn.utils.clip_grad_norm_(both.parameters(), settings.max_gradient_norm)
                    rate = settings.lr * np.interp(step / steps / settings.epochs, *SCHEDULE)
                    for group in optimizer.param_groups:
                        group["lr"] = rate * group["gain"]
                    optimizer.step()
                    optimizer.zero_grad()
                    yield losses
                advance(note=f"best validation loss {best['valid_loss']:.3f}" if epoch > 1 else "")

        with progress(self.title, settings.epochs * steps) as bar, autosave.holding_signals():
            bar.advance(len(lines) * steps)
            for epoch in range(len(lines) + 1, settings.epochs + 1):
                both.train()
                metrics = self._means(learn(epoch, bar.advance), "training")
                both.eval()
                valid = {f"valid_{name}": value for name, value in self._validate().items()}
                lines.append({"epoch": epoch, **metrics, **valid})
                self.log(lines[-1])
                if valid["valid_loss"] < best["valid_loss"]:
                    best = {"best_epoch": epoch, **valid}
                    state = {name: value.clone() for name, value in self.model.state_dict().items()}
                autosave.offer(snapshot)
        self.model.load_state_dict(state)
        return {"epochs": settings.epochs, "steps": settings.epochs * steps, **best}

    def _training_targets(self, random: np.random.Generator, waiting: deque[np.ndarray]) -> Iterator[np.ndarray]:
        size = min(self.settings.batch_size, len(self.corpus.train))
        while True:
            if not waiting:
                order = random.permutation(self.corpus.train)
                waiting.extend(order[: len(order) // size * size].reshape(-1, size))
            yield waiting.popleft()

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        """On the same subgraphs, masks and negatives each time."""
        random, size = np.random.default_rng(0), self.settings.batch_size
        nodes = self.corpus.valid[: MOST_VALID_BATCHES * size]
        pieces = np.array_split(nodes, math.ceil(len(nodes) / size))
        return self._means((self._losses(piece, random, 1.0) for piece in pieces), "validation")

    def _losses(self, targets: np.ndarray, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        encode = partial(self.batches.encode, self.model)
        return self.objective(encode, self.batches.around(targets, random), random, done)

    def _means(self, steps: Iterable[dict[str, Tensor]], phase: str) -> dict[str, float]:
        figures = defaultdict(list)
        for losses in steps:
            for name, value in losses.items():
                figures[name].append(value.detach())
        if not figures:
            raise FarhopError(
                f"No {phase} batch had enough edges to learn from ({self.title}). Raise pretrain.batch_size, "
                "pretrain.valid_share or objective.mask_rate."
            )
        means = {name: float(torch.stack(values).mean()) for name, values in figures.items()}
        if not math.isfinite(means["loss"]):
            raise FarhopError(
                f"The {phase} loss is {means['loss']} ({self.title}). "
                "Lower pretrain.lr, or scale the inputs with features.scaling=standard."
            )
        return means | self.objective.summarise(means)
