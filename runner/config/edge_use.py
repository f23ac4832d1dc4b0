"""`model.direction` and `model.edge_weights`, which every model takes. The runner acts on them."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.graph import Direction, Graph, Weighting
from farhop.runner.config.components import Component
from farhop.runner.config.validation import StrictSettings, checked

EDGE_SETTINGS = ("direction", "edge_weights")


class EdgeUse(StrictSettings):
    """How a model reads the edges. Where a run has nothing to choose, `auto` means these defaults."""

    direction: Direction = "undirected"
    edge_weights: Weighting = "raw"

    @staticmethod
    def of(section: dict[str, Any], model: Component) -> "EdgeUse":
        """A user's model that has an argument of such a name keeps it to itself."""
        given = {key: section[key] for key in EDGE_SETTINGS if key in section and not model.takes(key)}
        return checked(EdgeUse, {key: value for key, value in given.items() if value != "auto"}, "model")

    def check(self, graph: Graph) -> None:
        if self.direction != "undirected" and graph.undirected:
            cause = (
                "a typed graph's relations act both ways, which hgt keeps apart"
                if graph.schema
                else "this graph is undirected. If they are your own tables, set dataset.directed=true"
            )
            raise FarhopError(f"model.direction={self.direction} does not apply: {cause}. Or set model.direction=auto.")
        if self.edge_weights == "log" and graph.weights is None:
            raise FarhopError("model.edge_weights=log needs weights. Set it to auto, or name dataset.weight=<column>.")
