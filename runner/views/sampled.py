"""Sampled neighbourhoods for training. Predictions use every neighbour, one layer at a time."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.arrays import row_spans
from farhop.data.propagation.adjacency import cut_rows
from farhop.data.propagation.walks import operator_rows
from farhop.data.tensors import as_tensor, to_device
from farhop.models.inputs import LayeredInputs
from farhop.models.ops import SparseRows
from farhop.models.parts import evaluating
from farhop.runner.config.settings import ALL_NEIGHBOURS
from farhop.runner.core.problem import Scores
from farhop.runner.views.base import Perturbation
from farhop.runner.views.graph import MessagePassingView
from farhop.runner.views.sampler import Blocks, Sampler, new_seed
from farhop.runner.views.topology import graph_for

# A piece of a prediction gathers at most this many floats.
FLOATS_AT_ONCE = 2**24
# For blocks with fewer arcs, handing work to another thread takes longer than drawing them.
OVERLAPPED_FROM = 2**18
BYTES_PER_BLOCK_ARC = 32
# Offsets and degrees, with their copies.
BYTES_PER_NODE = 32


class SampledView(MessagePassingView):
    """Runs a message-passing model on sampled blocks.

    The graph and the features stay on the host, mapped from the cache. Only blocks go to the device.
    """

    memory_remedy = "lower train.fanouts, train.batch_size or model.hidden"
    inputs: LayeredInputs

    @property
    def _fanouts(self) -> list[int]:
        fanouts = self.workload.fanouts or [ALL_NEIGHBOURS]
        return fanouts * self.inputs.depth if len(fanouts) == 1 else fanouts

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        graph, inputs = self.problem.graph, self.inputs
        most_arcs = self._topology.most_arcs
        nodes, step = batch_rows, 0
        for fanout in reversed(self._fanouts):
            arcs = most_arcs if fanout == ALL_NEIGHBOURS and nodes else min(most_arcs, nodes * fanout)
            # Arcs drawn at random meet the same nodes again, and more often still where degrees are skewed.
            nodes -= round((graph.num_nodes - nodes) * math.expm1(-arcs / graph.num_nodes))
            step += arcs * (BYTES_PER_BLOCK_ARC + 4 * inputs.arc_floats)
            step += nodes * (bytes_per_row // len(self._fanouts) + 4 * inputs.node_floats)
        sparse = self._sparse_features
        step += 8 * nodes * (self._features().shape[1] if sparse is None else 1 + 6 * sparse.nnz // graph.num_nodes)
        layers = (2 + inputs.kept_layers) * graph.num_nodes * inputs.width
        prediction = 4 * (layers + 3 * FLOATS_AT_ONCE) if batch_rows else 0
        return BYTES_PER_NODE * graph.num_nodes + max(step, prediction)

    def prepare(self) -> None:
        self._sampler = Sampler(self._topology)
        self._input: Any = as_tensor(self._features()) if self._sparse_features is None else self._sparse_features
        self._drawn: dict[tuple[int, bytes], Blocks] = {}
        self._last_arcs = 0

    def backward(self, loss: Tensor, upcoming: Tensor | None) -> None:
        """Meanwhile draws the next blocks, with the seed that the next pass will get unless something draws first.

        It is the backward pass that moves to another thread, since DGL would draw other arcs there.
        """
        # A card works through its queue while the host goes on, so it needs no thread.
        if upcoming is None or not loss.is_cpu or self._last_arcs < OVERLAPPED_FROM:
            return super().backward(loss, upcoming)
        seed, targets = new_seed(torch.default_generator.clone_state()), upcoming.unique()
        with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)) as helper:
            done = helper.submit(loss.backward)
            self._drawn = {(seed, targets.numpy().tobytes()): self._sampler.draw(self._fanouts, targets, seed)}
        done.result()

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        (targets, rows), seed = nodes.unique(return_inverse=True), new_seed()
        rate = perturbation.rate if perturbation and perturbation.kind == "drop_edge" else None
        drawn = self._drawn.get((seed, targets.numpy().tobytes())) if rate is None else None
        self._drawn = {}
        sources, blocks = drawn or self._sampler.draw(self._fanouts, targets, seed, rate)
        self._last_arcs = sum(block.num_edges() for block in blocks) if rate is None else 0
        features = self._gathered(self._input, sources)
        if perturbation and perturbation.kind == "drop_node":
            features *= to_device(perturbation.row_scales(len(sources)), self.device)
        blocks = [graph_for(model, block, self.device) for block in blocks]
        return model(blocks, features, to_device(rows, self.device))

    def _gathered(self, table: Any, nodes: Tensor) -> Any:
        """Their rows of a tensor or a SciPy matrix, on the device."""
        if isinstance(table, Tensor):
            return to_device(table.index_select(0, nodes), self.device)
        return SparseRows.of(table[nodes.numpy()], self.device)

    def predict(self, model: Any, nodes: Tensor) -> Scores:
        every_node = torch.arange(self._input.shape[0])
        with evaluating(model), self._precision(model):
            h = initial = self._embedded(model)
            initial = initial if model.restarts else torch.empty(0)
            earlier: list[Tensor] = []
            for index in range(self.inputs.depth - 1):
                if model.jumps:
                    earlier.append(h[nodes])
                h = _joined((piece for _, piece in self._convolved(model, index, h, initial, every_node)), h.shape[0])

            logits = torch.empty(len(nodes), self.problem.num_classes)
            for rows, last in self._convolved(model, self.inputs.depth - 1, h, initial, nodes):
                jumping = [*(layer[rows] for layer in earlier), h[nodes[rows]]] if model.jumps else []
                layers = [*(to_device(layer, self.device) for layer in jumping), last]
                # JK-Net's LSTM is as wide as all its layers together, at each of them.
                for part in row_spans(len(last), len(layers) ** 2 * self.inputs.width):
                    logits[rows][part] = model.classify(model.combine([layer[part] for layer in layers]))
        return Scores(nodes, logits, self.problem.targets)

    def _traced(self, model: Any, node: int) -> tuple[Tensor, Tensor, Tensor]:
        """With every neighbour, as in a prediction."""
        inputs, size = self.inputs, 0
        for row in operator_rows(self._topology.adjacency, node, inputs.depth, laziness=0.5):
            reached = torch.from_numpy(row > 0)
            size += int(self._sampler.degrees[reached].sum()) * (BYTES_PER_BLOCK_ARC + 4 * inputs.arc_floats)
            size += int(reached.sum()) * 4 * (4 * inputs.width + inputs.node_floats)
        size += int(reached.sum()) * 8 * self._input.shape[1]
        self.problem.workspace.require_memory(size, "The influence on this node", "choose another explain.node")
        sources, blocks = self._sampler.every_neighbour(inputs.depth, torch.tensor([node]))
        features = torch.tensor(self._features()[sources.numpy()]).requires_grad_()
        return model.represent(blocks, features), features, sources

    def _embedded(self, model: Any) -> Tensor:
        every_node = torch.arange(self._input.shape[0])
        if model.embed(first := self._gathered(self._input, every_node[:1])) is first:
            return self._input
        pieces = (self._gathered(self._input, every_node[rows]) for rows in row_spans(*self._input.shape))
        return _joined(map(model.embed, pieces), len(every_node))

    def _convolved(
        self, model: Any, index: int, h: Tensor, initial: Tensor, nodes: Tensor
    ) -> Iterator[tuple[slice, Tensor]]:
        """Stretches of `nodes`, each with the layer's output for it."""
        offsets = np.concatenate([[0], self._sampler.degrees[nodes].numpy().cumsum()])
        limit = FLOATS_AT_ONCE // max(h.shape[1], self.inputs.width, self.inputs.arc_floats)
        for rows in cut_rows(offsets, limit, limit):
            sources, (block,) = self._sampler.every_neighbour(1, nodes[rows])
            restart = to_device(initial[nodes[rows]], self.device) if model.restarts else None
            block = graph_for(model, block, self.device)
            yield rows, model.convolve(index, block, self._gathered(h, sources), restart)


def _joined(pieces: Iterator[Tensor], rows: int) -> Tensor:
    """The pieces one under another, on the host. torch.cat would hold every row twice."""
    whole, start = torch.empty(0), 0
    for piece in pieces:
        whole = whole if start else torch.empty(rows, piece.shape[1])
        whole[start : start + len(piece)] = piece
        start += len(piece)
    return whole
