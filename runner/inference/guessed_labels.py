"""Stand-ins for the labels that a model reads, on a graph that has far fewer than it was trained with."""

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data import Dataset
from farhop.data.propagation.label_hops import Labels
from farhop.runner.storage.fitted_inputs import MIXER, FittedInputs
from farhop.runner.views import View

ROUNDS = 3


def in_order_of_ids(dataset: Dataset, nodes: np.ndarray) -> Tensor:
    """An order that looks random, and that sorting a table's rows does not change."""
    return torch.from_numpy(nodes[np.argsort(dataset.node_keys(nodes) * MIXER, kind="stable")])


def guess_labels(model: nn.Module, view: View, dataset: Dataset, inputs: FittedInputs) -> None:
    """As many nodes as had a label get the classes' shares, and then the model's own predictions, in a few rounds."""
    problem, targets = view.problem, view.problem.targets
    if 2 * len(problem.train) >= (usual := round(inputs.labelled_share * problem.graph.num_classified)):
        return
    nodes = in_order_of_ids(dataset, problem.held_out.numpy())[: usual - len(problem.train)]
    logits = targets.constant(inputs.train_classes, inputs.num_classes).float().expand(len(nodes), -1)
    for _ in range(ROUNDS):
        view.use_pseudo_labels(Labels(nodes, targets.probabilities(logits)))
        logits = view.predict(model, nodes.sort().values).of(nodes)
    view.use_pseudo_labels(Labels(nodes, targets.probabilities(logits)))
