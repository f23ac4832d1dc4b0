"""The loop trains whatever follows `Learner`, with or without gradients."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import small_dataset, trainer_of

from farhop.runner.storage.autosave import Autosave
from farhop.runner.training.history import History
from farhop.runner.training.learner import Learner
from farhop.runner.tricks import SUPERVISED, Scores

DATASET = small_dataset()


class NearestMean(Learner):
    """Each epoch adds a tenth of the supervised nodes to their classes' sums."""

    is_trainable = True

    def __init__(self, stage, tricks, settings):
        self.stage, self.features = stage, torch.from_numpy(stage.problem.features)
        self.sums = torch.zeros(stage.problem.num_classes, self.features.shape[1])

    def train_epoch(self, epoch):
        nodes = self.stage.groups[SUPERVISED].nodes
        self.sums.index_add_(0, self.stage.classes[epoch::10], self.features[nodes[epoch::10]])
        return 1 / (1 + epoch)

    def predict(self, nodes):
        return Scores(nodes, 5 * self.features[nodes] @ torch.nn.functional.normalize(self.sums).T)

    def weights(self):
        return {"sums": self.sums}

    def load_weights(self, weights):
        self.sums = weights["sums"].clone()

    state, restore = weights, load_weights


def trainer(folder, learner=NearestMean):
    plain = trainer_of(DATASET, "model=mlp", "train.epochs=10", "trick=[sle,correct_smooth]", "trick.sle.stages=2")
    history = History(lambda _: None, Autosave(folder, every=0), plain.view.problem.targets)
    return replace(plain, new_learner=learner, history=history)


def test_a_learner_without_gradients_is_validated_staged_and_resumed(tmp_path):
    whole = trainer(None)
    outcome = whole.train()
    first_stage = [line["valid"] for line in whole.history.metrics[:10]]
    assert (outcome.stages[0]["valid"], outcome.stages[0]["best_epoch"]) == (
        max(first_stage),
        np.argmax(first_stage) + 1,
    )
    assert (outcome.stages[1]["pseudo_labels"] > 0, outcome.test > 0.7) == (True, True)

    class Interrupted(NearestMean):
        def train_epoch(self, epoch):
            if (self.stage.index, epoch) == (1, 4):
                raise KeyboardInterrupt
            return super().train_epoch(epoch)

    with pytest.raises(KeyboardInterrupt):
        trainer(tmp_path, Interrupted).train()
    resumed = trainer(tmp_path)
    assert len(resumed.history.metrics) == 14
    assert torch.equal(resumed.train().scores.logits, outcome.scores.logits)
    assert resumed.history.metrics == whole.history.metrics
