"""The shape that every message-passing model has, so that one forward pass serves a graph and sampled blocks."""

from typing import Any

from torch import Tensor, nn

from farhop.models.encoder import Encoder
from farhop.models.graphs import Reach, receivers
from farhop.models.inputs import LayeredInputs
from farhop.models.ops.sparse import Features
from farhop.models.parts import parts_of


class LayeredModel(Encoder):
    """A message-passing model in steps.

    `embed`, then `convolve` once for each layer, `combine` and `classify`. Only `convolve` sees edges.

    The runner also calls the steps itself, to take a large graph through one layer at a time.

    Attributes:
        restarts: `convolve` gets the output of `embed` as `initial`.
        jumps: `combine` gets the output of `embed` and of every layer, and not only the last.
        supports_reach: `convolve` gives its dropout the `mask_rows`, so a `Reach` may stand in for the graph.

    Shapes:
        a graph of N nodes, a `Reach` in it, or one block for each layer; features (N, F), dense or sparse; output
        (N, C), or (len(rows), C)
    """

    inputs: LayeredInputs
    output_layer: nn.Linear | None
    restarts = False
    jumps = False
    supports_reach = False
    _remembered: tuple[Any, Any, Tensor] | None = None

    @property
    def classifier(self) -> nn.Linear | None:
        """The last linear map, if all before it is an encoder that knows nothing of the classes."""
        return self.output_layer

    @property
    def runs_on_reach(self) -> bool:
        """Whether, in the present mode, a `Reach` gives what the whole graph gives, dropout's masks included."""
        if not (self.supports_reach and self.training):
            return self.supports_reach
        has_batch_statistics = any(isinstance(part, nn.BatchNorm1d) for part in parts_of(self))
        drops_attention = any(vars(part).get("attention_dropout") for part in parts_of(self))
        return not (has_batch_statistics or drops_attention)

    @property
    def classifier_weights(self) -> set[str]:
        own = [f"{name}." for name, module in self.named_children() if module is self.classifier]
        return {name for name in self.state_dict() if name.startswith(tuple(own))}

    @property
    def encoded_width(self) -> int:
        assert self.classifier
        return self.classifier.in_features

    def encode(self, graph: Any, features: Features) -> Tensor:
        return self.represent(graph, features)

    def embed(self, features: Features) -> Features:
        raise NotImplementedError

    def convolve(self, index: int, graph: Any, h: Any, initial: Any) -> Tensor:
        raise NotImplementedError

    def combine(self, layers: list[Tensor]) -> Tensor:
        return layers[-1]

    def classify(self, representation: Tensor) -> Tensor:
        return representation if self.classifier is None else self.classifier(representation)

    def layer_outputs(self, graph: Any, features: Features) -> list[Tensor]:
        """Those that `combine` reads, for every node."""
        initial = self.embed(features)
        h: Any = initial
        layers = [h] if self.jumps else []
        reach, graph = (graph, graph.graphs) if isinstance(graph, Reach) else (None, graph)
        for index, arcs in enumerate(graph if isinstance(graph, list) else [graph] * self.inputs.depth):
            if reach and index == reach.start:
                h, layers = reach.rows_of(h), [reach.rows_of(layer) for layer in layers]
                initial = reach.rows_of(initial) if self.restarts else initial
            h = self.convolve(index, arcs, h, receivers(arcs, initial) if self.restarts else None)
            if self.jumps:
                layers = [*(receivers(arcs, layer) for layer in layers), h]
        return layers if self.jumps else [h]

    def represent(self, graph: Any, features: Features, rows: Tensor | None = None) -> Tensor:
        """The last representation: what a classifier reads, or the logits where there is none."""
        return self.combine_rows(self.layer_outputs(graph, features), rows)

    def combine_rows(self, layers: list[Tensor], rows: Tensor | None) -> Tensor:
        return self.combine([layer if rows is None else layer.index_select(0, rows) for layer in layers])

    def last_hidden(self, graph: Any, features: Features) -> Tensor:
        """What the classifier reads or, where the last layer gives the logits, what that layer reads."""
        if self.classifier is not None or self.restarts or self.jumps or self.inputs.depth == 1:
            return self.represent(graph, features)
        h: Any = self.embed(features)
        for index in range(self.inputs.depth - 1):
            h = self.convolve(index, graph, h, None)
        return h

    def forward(self, graph: Any, features: Features, rows: Tensor | None = None) -> Tensor:
        if not self._frozen or isinstance(graph, list):
            return self.classify(self.represent(graph, features, rows))
        # A frozen encoder gives the same answer in every epoch.
        if not self._remembered or self._remembered[0] is not graph or self._remembered[1] is not features:
            self._remembered = graph, features, self.represent(graph, features)
        return self.classify(self._remembered[2] if rows is None else self._remembered[2].index_select(0, rows))
