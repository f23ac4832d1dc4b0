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
from farhop.models.encoder import Encoder
from farhop.models.ledger import Ledger, recording, take_losses
from farhop.runner.config.optimisation import Optimisation
from farhop.runner.config.settings import PretrainSettings
from farhop.runner.pretraining.batches import Batches
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.objective import Objective
from farhop.runner.pretraining.small_features import amplified, gain_for
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import Log
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.descent import Descent

FEWEST_STEPS, MOST_VALID_BATCHES = 31, 16


@dataclass
class Pretrainer:
    """Trains one encoder on one objective. `input_weights` are the encoder's matrices that read the features."""

    model: Encoder
    objective: Objective
    corpus: Corpus
    batches: Batches
    settings: PretrainSettings
    optimisation: Optimisation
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
            group.update(lr=settings.lr * group["gain"], weight_decay=settings.weight_decay / group["gain"])
        descent = Descent(groups, self.optimisation, settings, settings.epochs, steps)
        waiting: deque[np.ndarray] = deque()
        targets, best = self._training_targets(random, waiting), {"valid_loss": math.inf}
        state: State = {}
        lines: list[dict[str, float]] = []

        def snapshot() -> State:
            drawn = {"random": random.bit_generator.state, "waiting": torch.from_numpy(np.array(waiting))}
            kept = {"best": best, "best_weights": state, "metrics": lines}
            return {"weights": both.state_dict(), "optimizer": descent.state(), **drawn, **kept}

        if saved := autosave.load():
            both.load_state_dict(saved["weights"])
            descent.restore(saved["optimizer"])
            random.bit_generator.state = saved["random"]
            waiting.extend(saved["waiting"].numpy())
            best, state, lines = saved["best"], saved["best_weights"], saved["metrics"]
            autosave.restore_generators(saved)
            for line in lines:
                self.log(line)
            say(f"{self.title}: going on after epoch {len(lines)}")

        def learn(epoch: int, advance: Any) -> Iterator[dict[str, Tensor]]:
            for nodes in islice(targets, steps):
                if losses := self._losses(nodes, random, epoch / settings.epochs):
                    losses["loss"].backward()
                    descent.step()
                    yield losses
                descent.end_step()
                advance(note=f"best validation loss {best['valid_loss']:.3f}" if epoch > 1 else "")

        with progress(self.title, settings.epochs * steps) as bar, autosave.holding_signals():
            bar.advance(len(lines) * steps)
            for epoch in range(len(lines) + 1, settings.epochs + 1):
                both.train()
                with recording(ledger := Ledger()):
                    metrics = {"lr": descent.lr} | self._means(learn(epoch, bar.advance), "training") | ledger.means()
                both.eval()
                valid = {f"valid_{name}": value for name, value in self._validate().items()}
                lines.append({"epoch": epoch, **metrics, **valid})
                self.log(lines[-1])
                descent.end_epoch(valid["valid_loss"])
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
        losses = self.objective(encode, self.batches.around(targets, random), random, done)
        own = {f"loss/{name}": value for name, value in take_losses().items()}
        return losses and losses | own | {"loss": sum(own.values(), losses["loss"])}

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
