"""What pre-training may see of a dataset. It holds no label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farhop.data import Dataset, Graph
from farhop.data.errors import FarhopError, suggest
from farhop.data.features.scaling import Scaling, scaled
from farhop.data.graph import Sight
from farhop.data.propagation import subgraph
from farhop.data.typed_features import merged
from farhop.data.workspace import Workspace
from farhop.runner.config.settings import PretrainSettings


@dataclass(frozen=True, eq=False)
class Corpus:
    """The graph among the nodes `seen`, renumbered from 0.

    Args:
        texts: Reads the nodes' texts, given the setting that asks for them.
        train, valid: The nodes that are targets in training, and those that are targets in validation.
    """

    seen: np.ndarray
    graph: Graph
    features: np.ndarray
    times: np.ndarray | None
    texts: Callable[[str], Sequence[str]]
    train: np.ndarray
    valid: np.ndarray
    workspace: Workspace

    @staticmethod
    def of(
        dataset: Dataset,
        sight: Sight | None,
        times: np.ndarray | None,
        scaling: Scaling,
        settings: PretrainSettings,
        workspace: Workspace,
    ) -> "Corpus":
        graph, features = dataset.graph.weighted("none"), merged(dataset.features, sight)
        assert features is not None
        # An objective could tell true arcs from false ones by them.
        graph = graph if graph.attributes is None else replace(graph, attributes=np.zeros_like(graph.attributes))
        if sight is None:
            seen = np.arange(graph.num_nodes)
        elif len(seen := sight.nodes) < 2:
            raise FarhopError("The split leaves pre-training fewer than 2 nodes. Raise split.train_from.")
        else:
            graph = subgraph.induced(graph, seen, workspace.cache, sight.before)
            features = subgraph.rows_of(features, seen, workspace.cache)

        def texts(purpose: str) -> Sequence[str]:
            every = dataset.texts(purpose)
            return [every[node] for node in seen.tolist()]

        assert settings.target_types != "auto"
        # The same for every seed and objective, so that their validation losses compare.
        targets = np.random.default_rng(0).permutation(_of_types(graph, settings.target_types))
        valid, train = np.split(targets, [min(max(1, round(settings.valid_share * len(targets))), len(targets) - 1)])
        times = None if times is None else times[seen]
        return Corpus(seen, graph, scaled(features, scaling, workspace), times, texts, train, valid, workspace)

    @property
    def num_types(self) -> int:
        return len(self.graph.schema.nodes) if self.graph.schema else 1

    def types_of(self, nodes: np.ndarray) -> np.ndarray:
        return self.graph.schema.types_of(nodes) if self.graph.schema else np.zeros(len(nodes), np.int64)


def _of_types(graph: Graph, names: list[str] | None) -> np.ndarray:
    node_spans = graph.schema.node_spans if graph.schema else {}
    if unknown := [name for name in names or () if name not in node_spans]:
        choices = suggest(unknown[0], node_spans) if node_spans else "This graph is not typed, so remove the setting."
        raise FarhopError(f"pretrain.target_types names the unknown type {unknown[0]}. {choices}")
    nodes = np.arange(graph.num_nodes)
    nodes = np.concatenate([nodes[node_spans[name]] for name in dict.fromkeys(names)]) if names else nodes
    if len(nodes) < 2:
        raise FarhopError("Pre-training needs at least 2 target nodes. Check the graph and pretrain.target_types.")
    return nodes
