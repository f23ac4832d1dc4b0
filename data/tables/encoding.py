"""The feature matrices of a graph's tables, with an encoding that is fitted now or was stored with a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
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
# The names of a node table and an edge table that were given none.
NODE_TYPE, RELATION = "nodes", "edges"


class EdgeReading(BaseModel):
    """How one table of edges, or one column of links, was read."""

    end_types: list[str] = [NODE_TYPE, NODE_TYPE]
    edge_types: list[str] = []
    directed: bool = False
    weight: str | None = None


class Stored(EdgeReading):
    """What a run keeps of how its tables were read, as the JSON in `Encoding.text`.

    Args:
        relations: By their tables' names. Without any, the inherited fields describe the only one.
    """

    id: str
    label: str
    classes: list[str]
    multilabel: bool
    structural: bool
    types: dict[str, Fitted]
    target_kind: TargetKind = "classes"
    edge_values: list[str] = []
    relations: dict[str, EdgeReading] = {}

    def reading(self, name: str) -> EdgeReading:
        return self.relations.get(name, self)

    @staticmethod
    def of(encoding: Encoding) -> "Stored":
        try:
            return _parsed(encoding.text)
        except ValidationError as error:
            raise FarhopError("The run's feature encoding is damaged. Repeat that run with rerun=true.") from error


@lru_cache(4)
def _parsed(text: str) -> Stored:
    """A vocabulary takes longer to parse than a few further rows to encode."""
    return Stored.model_validate_json(text)


class Encoded(NamedTuple):
    """Each type's features, how they were made, their columns' names, and how many of the first's need no edges."""

    matrices: dict[str, np.ndarray]
    encoding: Encoding
    names: list[str]
    own_width: int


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
        own_width = len(names[first])
        if stored.structural:
            structure = structural_features(self.graph, text_keys(self.ids), self.workspace)
            for name, rows in schema.node_spans.items() if schema else [(first, slice(None))]:
                block = computed(np.asarray(structure[rows]), portable_name(structure), name)
                append(name, block, ["(structure)"] * block.shape[1])
        if self.values:
            if not self.given:
                arrays[EDGE_MOMENTS] = self.values.moments(sight)
            for name, block in self._summaries(matrices, arrays[EDGE_MOMENTS]).items():
                append(name, block, self.values.names)
        # The text is part of the dataset's key, by which a run knows its own data.
        text = self.given.text if self.given else stored.model_dump_json()
        return Encoded(matrices, Encoding(text, arrays), [each for name in names for each in names[name]], own_width)

    def in_sight(self, encoded: Encoded, sight: Sight) -> Encoded:
        """With the summaries of only the edges in sight."""
        matrices = dict(encoded.matrices)
        for name, block in self._summaries(matrices, encoded.encoding.arrays[EDGE_MOMENTS], sight).items():
            matrices[name] = np.hstack([np.asarray(matrices[name])[:, : -block.shape[1]], np.asarray(block)])
        return encoded._replace(matrices=matrices)

    def _summaries(
        self, matrices: Mapping[str, np.ndarray], moments: np.ndarray, sight: Sight | None = None
    ) -> dict[str, np.ndarray]:
        """For the classified type, and the others that have features."""
        assert self.values
        rows, first = self.values.features(moments, sight), next(iter(self.features))
        if self.graph.schema is None or len(self.features) == 1:
            return {first: rows}
        spans = {name: span for name, span in self.graph.schema.node_spans.items() if name in (first, *matrices)}
        return {name: computed(np.asarray(rows[span]), portable_name(rows), name) for name, span in spans.items()}
