"""The feature matrices of a graph's tables, with an encoding that is fitted now or was stored with a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from farhop.data.arrays import computed, portable_name, text_keys
from farhop.data.dataset import Encoding
from farhop.data.errors import FarhopError
from farhop.data.features.edge_summaries import EdgeValues
from farhop.data.features.structural import structural_features
from farhop.data.graph import Graph, Sight
from farhop.data.tables.features import Features, Fitted, joined, side_by_side
from farhop.data.targets import TargetKind
from farhop.data.workspace import Workspace

# Among an encoding's arrays, which are otherwise named by node type.
EDGE_MOMENTS = "moments of the edge summaries"


class Stored(BaseModel):
    """What a run keeps of how its tables were read, as the JSON in `Encoding.text`."""

    id: str
    label: str
    classes: list[str]
    multilabel: bool
    structural: bool
    types: dict[str, Fitted]
    target_kind: TargetKind = "classes"
    edge_values: list[str] = []
    edge_types: list[str] = []
    directed: bool = False
    weight: str | None = None

    @staticmethod
    def of(encoding: Encoding) -> "Stored":
        try:
            return Stored.model_validate_json(encoding.text)
        except ValidationError as error:
            raise FarhopError("The run's feature encoding is damaged. Repeat that run with rerun=true.") from error


class Encoded(NamedTuple):
    """Each type's features, how they were made, and the names of the first type's columns."""

    matrices: dict[str, np.ndarray]
    encoding: Encoding
    names: list[str]


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Each type's columns, then any structural features, then the summaries of any edge values.

    Args:
        given: A run's encoding, which is never fitted again.
    """

    graph: Graph
    features: Mapping[str, Features]
    values: EdgeValues | None
    ids: Sequence[str]
    stored: Stored
    given: Encoding | None
    workspace: Workspace

    def encode(self, sight: Sight | None = None) -> Encoded:
        """Fitted on all nodes, or on those in `sight`."""
        names: dict[str, list[str]] = {}
        stored, arrays, matrices = self.stored, dict(self.given.arrays if self.given else {}), {}
        if sight and not self.given:
            refitted = {name: each.fit_again(sight.among(self.graph, name)) for name, each in self.features.items()}
            stored = stored.model_copy(update={"types": refitted})
        for name, features in self.features.items():
            dense, sparse, *_ = blocks = features.blocks(stored.types[name])
            seen = sparse[sight.among(self.graph, name)] if sight and sparse is not None else sparse
            if not self.given and (projection := features.projection(seen)) is not None:
                arrays[name] = projection
            if (matrix := joined(dense, sparse, arrays.get(name), self.workspace)) is not None:
                matrices[name] = matrix
            names[name] = blocks.names_after(arrays.get(name))

        def append(name: str, block: np.ndarray, columns: list[str]) -> None:
            names[name] += columns
            matrices[name] = side_by_side([matrices[name], block]) if name in matrices else block

        first, schema = next(iter(self.features)), self.graph.schema
        if stored.structural:
            structure = structural_features(self.graph, text_keys(self.ids), self.workspace)
            for name, rows in schema.node_spans.items() if schema else [(first, slice(None))]:
                block = computed(np.asarray(structure[rows]), portable_name(structure), name)
                append(name, block, ["(structure)"] * block.shape[1])
        if self.values:
            if not self.given:
                arrays[EDGE_MOMENTS] = self.values.moments(sight)
            append(first, self.values.features(arrays[EDGE_MOMENTS]), self.values.names)
        # The text is part of the dataset's key, by which a run knows its own data.
        text = self.given.text if self.given else stored.model_dump_json()
        return Encoded(matrices, Encoding(text, arrays), names[first])

    def in_sights(
        self, matrix: np.ndarray | None, encoding: Encoding, sights: Sequence[Sight]
    ) -> tuple[np.ndarray, ...]:
        """`matrix` with the summaries of only the edges in each sight. Empty if it has no summaries."""
        if self.values is None or matrix is None:
            return ()
        blocks = (self.values.features(encoding.arrays[EDGE_MOMENTS], sight) for sight in sights)
        return tuple(np.hstack([np.asarray(matrix)[:, : -block.shape[1]], np.asarray(block)]) for block in blocks)
