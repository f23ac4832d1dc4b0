"""One training step with the ogbn-products settings on generated data, by farhop and by the literal model."""

from copy import deepcopy
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.runner.tricks.stage import Group
from support.harness import compose, configured, require, trainer_of
from support.literal import LiteralGAMLP, LiteralSAGN

FEATURES, CLASSES = 100, 47
CASES = {"gamlp": "gamlp", "sagn": "sagn_sle", "scr": "gamlp_scr"}


class Steps:
    """Each step gathers its batch, runs forward and backward, and updates with Adam.

    In the SCR step half of the batch is confident nodes, which a teacher also sees.
    """

    def __init__(self, case: str, batch: int, *overrides: str) -> None:
        self._is_scr = case == "scr"
        shape = f"features={FEATURES}", f"classes={CLASSES}", f"communities={CLASSES}", f"nodes={2 * batch}"
        config = compose(
            f"experiment=ogbn-products/{CASES[case]}",
            "dataset=synthetic",
            *(f"dataset.{setting}" for setting in (*shape, f"train={0.25 if self._is_scr else 0.5}")),
            f"train.batch_size={batch}",
            *overrides,
        )
        if self._is_scr:
            config["trick"]["scr"] |= {"warmup": 0, "batch_size": batch}
        run = configured(config)
        trainer = trainer_of(run)
        self._learner = trainer.begin_stage(0, None, None)
        self._stage = stage = self._learner.stage
        self._known = self._nodes = stage.problem.train
        if self._is_scr:
            trainer.tricks[0].begin_epoch(stage, 1)
            stage.groups["confident"] = Group(stage.pool[: batch // 2])
            self._nodes = torch.cat([self._known, stage.pool[: batch // 2]])

        literal = LiteralSAGN if case == "sagn" else LiteralGAMLP
        self._literal = literal(FEATURES, CLASSES, SimpleNamespace(**config["model"])).to(run.device)
        self._literal.load_state_dict(stage.model.state_dict())
        self._literal_optimizer = torch.optim.Adam(self._literal.parameters(), config["train"]["lr"])
        self._teacher, self._average = (deepcopy(self._literal) if self._is_scr else self._literal for _ in range(2))
        self._classes = stage.classes.to(run.device)
        stage.view.logits(self._keep_inputs, torch.arange(2 * batch))  # type: ignore[arg-type]

    def _keep_inputs(self, hops: Tensor, labels: Tensor) -> Tensor:
        self._inputs = hops, labels
        return labels[0]

    def farhop(self) -> None:
        # In epoch 2 SCR is active and does not choose its nodes again.
        self._learner.train_epoch(2)

    def baseline(self) -> None:
        logits = self._literal(*(matrices[:, self._nodes] for matrices in self._inputs))
        loss = F.cross_entropy(logits[: len(self._known)], self._classes)
        if self._is_scr:
            with torch.no_grad():
                taught = self._teacher(*(matrices[:, self._nodes[len(self._known) :]] for matrices in self._inputs))
            student, target = logits[len(self._known) :].softmax(dim=1), (2 * taught).softmax(dim=1)
            loss = loss + 0.2 * (student * ((student + 1e-8).log() - (target + 1e-8).log())).sum(dim=1).mean()
        loss.backward()
        self._literal_optimizer.step()
        self._literal_optimizer.zero_grad()
        for follower, decay in [(self._teacher, 0.0), (self._average, 0.9)] if self._is_scr else []:
            for averaged, live in zip(follower.parameters(), self._literal.parameters(), strict=True):
                averaged.data.lerp_(live.data, 1 - decay)

    def check_agreement(self, tolerance: float = 1e-3) -> None:
        """With farhop's trained weights, the literal model predicts what farhop does."""
        self._literal.load_state_dict(self._stage.model.state_dict())
        with torch.no_grad():
            expected = self._literal.eval()(*(matrices[:, self._known] for matrices in self._inputs)).cpu()
        gap = (self._stage.view.predict(self._stage.model, self._known).logits - expected).norm() / expected.norm()
        require(bool(gap < tolerance), f"logits differ by {gap:.2g}")
