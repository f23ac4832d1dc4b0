"""What a trained model needs, beyond its weights, to be applied to another graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.propagation.label_hops import Labels
from farhop.data.targets import MULTI_LABEL, NUMBER, SINGLE_LABEL, TargetType
from farhop.runner.core.problem import Problem
from farhop.runner.storage.tensor_files import read_arrays, write_arrays

FILE = "inputs.safetensors"
SAMPLED_EDGES = 1000
EDGES_AT_ONCE = 2**22
# Mixes an edge's two keys into one. Any large odd number would do.
MIXER = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class FittedInputs:
    """The content of inputs.safetensors, under the names that it has there. Nodes are named by `Dataset.node_keys`.

    Args:
        data: The key of the dataset as it was loaded.
        folder: The working folder, from which the config's relative paths lead.
        types: A typed graph's `Schema.names`.
        moments: Of `features.scaling=standard`.
        pseudo_labelled: The nodes of the checkpoint's pseudo-labels, in their order.
        edges: A sample, which tells a grown graph from another one whose ids happen to be the same.
        labelled_share: Of the nodes, those with a training label.
        basis: Of `features.components`.
    """

    data: str
    folder: str
    num_features: int | None
    num_classes: int
    multilabel: bool
    class_names: list[str] | None
    types: Any
    encoding: Encoding | None
    moments: np.ndarray | None
    train: np.ndarray
    train_classes: np.ndarray
    pseudo_labelled: np.ndarray
    edges: np.ndarray
    target_kind: str = "classes"
    labelled_share: float = 0.6
    basis: np.ndarray | None = None

    @staticmethod
    def of(dataset: Dataset, problem: Problem, scaling: str, pseudo_labels: Labels | None) -> "FittedInputs":
        graph, features = dataset.graph, problem.features
        return FittedInputs(
            data=dataset.key,
            folder=str(Path.cwd()),
            num_features=None if features is None else features.shape[1],
            num_classes=int(dataset.num_classes),
            multilabel=dataset.multilabel,
            class_names=None if dataset.class_names is None else list(dataset.class_names),
            types=graph.schema and graph.schema.names,
            encoding=dataset.encoding,
            moments=problem.feature_moments() if scaling == "standard" and features is not None else None,
            train=dataset.node_keys(problem.train.numpy()),
            train_classes=problem.train_classes.numpy(),
            pseudo_labelled=dataset.node_keys(pseudo_labels.nodes.numpy() if pseudo_labels else np.empty(0, int)),
            edges=_edge_keys(dataset, graph.edges[:: 1 + graph.num_edges // SAMPLED_EDGES]),
            target_kind=dataset.target_kind,
            labelled_share=len(problem.train) / graph.num_classified,
        )

    @property
    def target_type(self) -> TargetType:
        return NUMBER if self.target_kind == "number" else MULTI_LABEL if self.multilabel else SINGLE_LABEL

    def write(self, folder: Path) -> None:
        write_arrays(folder / FILE, vars(self))

    @staticmethod
    def read(folder: Path) -> "FittedInputs | None":
        """None for a run from before there was such a file."""
        if not (path := folder / FILE).exists():
            return None
        try:
            state = read_arrays(path)
            return FittedInputs(**{**state, "encoding": state["encoding"] and Encoding(*state["encoding"])})
        except (TypeError, KeyError) as error:
            raise FarhopError(f"{path} is damaged. Repeat that run with rerun=true.") from error

    def share_of_edges_in(self, dataset: Dataset) -> float:
        """How many of the run's edges are still there."""
        found = np.zeros(len(self.edges), bool)
        for edges in dataset.graph.edge_pieces(EDGES_AT_ONCE):
            keys = np.sort(_edge_keys(dataset, edges))
            found |= keys.take(keys.searchsorted(self.edges), mode="clip") == self.edges
        return int(found.sum()) / max(len(found), 1)


def _edge_keys(dataset: Dataset, edges: np.ndarray) -> np.ndarray:
    """The same for both directions."""
    ends = dataset.node_keys(np.asarray(edges))
    return ends.min(axis=1) * MIXER + ends.max(axis=1)
