"""Stand-ins for the labels that a model reads, on a graph that has far fewer than it was trained with."""

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data import Dataset
from farhop.data.propagation.label_hops import Labels
from farhop.runner.core.targets import TINY
from farhop.runner.storage.fitted_inputs import MIXER, FittedInputs
from farhop.runner.views import View

ROUNDS, SHARE_STEPS = 5, 20


def in_order_of_ids(dataset: Dataset, nodes: np.ndarray) -> Tensor:
    """An order that looks random, and that sorting a table's rows does not change."""
    return torch.from_numpy(nodes[np.argsort(dataset.node_keys(nodes) * MIXER, kind="stable")])


def guess_labels(model: nn.Module, view: View, dataset: Dataset, inputs: FittedInputs) -> Labels | None:
    """As many nodes as had a label get the model's own predictions, in a few rounds."""
    problem, targets = view.problem, view.problem.targets
    if 2 * len(problem.train) >= (usual := round(inputs.labelled_share * problem.graph.num_classified)):
        return None
    nodes = in_order_of_ids(dataset, problem.held_out.numpy())[: usual - len(problem.train)]
    prior = targets.constant(inputs.train_classes, inputs.num_classes).float()
    for later_rounds in reversed(range(ROUNDS)):
        logits = view.predict(model, nodes.sort().values).of(nodes)
        # Without labels a model leans towards some class, and its guesses would only confirm that.
        for _ in range(SHARE_STEPS if later_rounds and not targets.is_number else 0):
            logits += prior - targets.logits_of(targets.probabilities(logits).mean(dim=0).clamp_min(TINY).log())
        view.use_pseudo_labels(guessed := Labels(nodes, targets.probabilities(logits)))
    return guessed
