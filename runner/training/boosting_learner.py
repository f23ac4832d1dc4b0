"""Growing boosted trees, a few rounds in each epoch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from farhop.data.arrays import spans
from farhop.data.progress import require_time, working_seconds
from farhop.models.trees import Trees, lightgbm, threads
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.problem import Scores
from farhop.runner.storage.run_folder import Weights
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.learner import MOST_SCORED_NODES, Learner
from farhop.runner.tricks.base import Trick
from farhop.runner.tricks.stage import SUPERVISED, Stage
from farhop.runner.views.summaries import HISTOGRAM_BYTES, MetapathSummaryView, SummaryView

FLOATS_FOR_THE_BASIS = 2**24
FEWEST_ROWS_IN_A_ROUND = 16
FIXED: dict[str, Any] = {
    "objective": "none",
    "metric": "none",
    "max_bin": 63,
    "feature_pre_filter": False,
    "histogram_pool_size": HISTOGRAM_BYTES / 2**20,
    # A leaf of confident mistakes has almost no curvature, and would take an enormous step.
    "max_delta_step": 10,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class BoostingLearner(Learner):
    """The `Learner` for `Trees`. Each epoch is a model of its own, so that a resumed run draws as an unbroken one."""

    is_trainable = True

    def __init__(self, stage: Stage, tricks: Sequence[Trick], settings: TrainSettings) -> None:
        self.stage, self._model, self._targets = stage, cast(Trees, stage.model), stage.problem.targets
        self._nodes, classes = stage.groups[SUPERVISED].nodes, stage.problem.num_classes
        self._outputs = 1 if classes == 2 and not self._targets.multilabel else classes
        self._parameters = FIXED | self._model.growth
        self._parameters |= {"learning_rate": settings.lr, "lambda_l2": settings.weight_decay}
        self._parameters |= {"num_class": self._outputs, "num_threads": threads()}
        # With a few labels for each class, no split would be allowed.
        leaf_size = min(self._parameters["min_data_in_leaf"], len(self._nodes) // (2 * classes))
        self._parameters["min_data_in_leaf"] = max(1, leaf_size)
        # LightGBM fails on a round without rows.
        fewest_share = min(1, FEWEST_ROWS_IN_A_ROUND / len(self._nodes))
        self._parameters["bagging_fraction"] = max(self._parameters["bagging_fraction"], fewest_share)
        if self._targets.class_weights is None:
            self._model.bias.copy_(self._targets.constant(stage.classes.numpy(), classes))
        self._logits = self._model.bias.cpu().repeat(len(self._nodes), 1)
        self._predicted: tuple[Scores, int] | None = None

    @cached_property
    def _table(self) -> Any:
        view, nodes = self.stage.view.in_training(self._nodes)
        assert isinstance(view, SummaryView | MetapathSummaryView)
        pieces = (view.rows(self._model, nodes[span]) for span in spans(len(nodes), view.rows_at_once))
        tables = [self._model.table(*piece) for piece in pieces]
        return scipy.sparse.vstack(tables, "csr") if scipy.sparse.issparse(tables[0]) else np.concatenate(tables)

    @cached_property
    def _binned(self) -> lightgbm.Dataset:
        return lightgbm.Dataset(self._table, params=self._parameters).construct()

    def figures(self) -> dict[str, float]:
        return {"lr": self._parameters["learning_rate"]}

    def last_answers(self) -> tuple[Tensor, Tensor]:
        rows = slice(None, None, 1 + len(self._nodes) // MOST_SCORED_NODES)
        return self._logits[rows], self.stage.classes[rows]

    def train_epoch(self, epoch: int) -> Tensor:
        if epoch == 0 and self._model.basis is not None:
            self._fit_basis(len(self._model.basis))
        seeds = {name: int(torch.randint(2**30, ())) for name in ("feature_fraction_seed", "bagging_seed")}
        booster = lightgbm.Booster(self._parameters | seeds, self._binned)
        for to_come in reversed(range(self._model.rounds)):
            start = working_seconds()
            booster.update(fobj=self._derivatives)
            # With many classes, one epoch can take minutes.
            require_time(to_come * (working_seconds() - start))
        self._model.add(booster.model_to_string().encode())
        self._logits += self._model.added_in(epoch, self._table)
        return self._targets.loss(self._logits, self.stage.classes)

    def _fit_basis(self, width: int) -> None:
        seen = torch.cat([self.stage.problem.train, self.stage.pool])
        view, nodes = self.stage.view.in_training(seen[torch.randperm(len(seen))[: 1 + FLOATS_FOR_THE_BASIS // width]])
        if isinstance(view, MetapathSummaryView):
            return self._model.fit_basis(*view.rows(self._model, nodes)[:2])
        assert view.problem.features is not None
        self._model.fit_basis(torch.from_numpy(np.asarray(view.problem.features[nodes.numpy()])), [])

    def _derivatives(self, outputs: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
        """`outputs` are those of this epoch's trees so far."""
        logits = self._logits + self._model.as_logits(outputs)
        both = self._targets.derivatives(logits, self.stage.classes)
        gradient, curvature = (each[:, -self._outputs :].squeeze(1).contiguous().numpy() for each in both)
        return gradient, curvature

    def predict(self, nodes: Tensor) -> Scores:
        """The nodes of the last call meet only the trees that have grown since."""
        view, model = self.stage.view, self._model
        if self._predicted and torch.equal((earlier := self._predicted[0]).nodes, nodes):
            logits = earlier.logits
            for epoch in range(self._predicted[1], model.epochs):
                logits = logits + view.predict(_OneEpoch(model, epoch), nodes).logits
            scores = Scores(nodes, logits, self._targets)
        else:
            scores = view.predict(model, nodes)
        self._predicted = scores, model.epochs
        return scores

    def weights(self) -> Weights:
        return self._model.state_dict()

    def load_weights(self, weights: Weights) -> None:
        self._predicted = None
        self._model.load_state_dict(weights)

    def state(self) -> State:
        return {"model": self.weights(), "logits": self._logits}

    def restore(self, state: State) -> None:
        self.load_weights(state["model"])
        self._logits = state["logits"]


class _OneEpoch(nn.Module):
    """What the trees of one epoch add to the logits."""

    def __init__(self, trees: Trees, epoch: int) -> None:
        super().__init__()
        self.trees, self.basis, self.epoch = trees, trees.basis, epoch

    def forward(self, *rows: Tensor) -> Tensor:
        return self.trees.added_in(self.epoch, self.trees.table(*rows))
