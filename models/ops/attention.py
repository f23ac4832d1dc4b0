r"""Attention over a graph's arcs. For each head, with the arcs' weights :math:`w`:

.. math::
    h_i = \sum_{j \to i} \mathrm{Drop}(\mathrm{softmax}_j(\mathrm{score}(k_j, q_i) + \ln w_{ji})) \, v_j

Nothing of the size arcs x width is kept.

Shapes:
    keys (senders, H, D), queries (receivers, H, D), values (senders, H, W), output (receivers, H, W)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.data.arrays import spans
from farhop.models.ops import additive_kernels, aggregation, kernels, pairwise_kernels
from farhop.models.ops.aggregation import full_precision
from farhop.models.ops.arcs import Arcs, Rows
from farhop.models.ops.fused import dropout, new_seed
from farhop.models.ops.kernels import as_array, has_kernel
from farhop.models.ops.lanes import LANES
from farhop.models.ops.node_loops import LOWEST
from farhop.models.ops.pairwise_kernels import SQUARED_DISTANCE_FLOOR


@dataclass(frozen=True)
class Score:
    """How a key meets a query.

    `additive` is LeakyReLU(k + q), with D = 1 and `factor` as its slope. `distance` is -`factor` |k - q|, with a
    positive factor. `dot` is k · q, and has none.
    """

    kind: Literal["additive", "distance", "dot"]
    factor: float = 0.0


def attend(
    arcs: Arcs, score: Score, keys: Tensor, queries: Tensor, values: Tensor, rate: float = 0.0, training: bool = False
) -> Tensor:
    arcs.require_rows(keys, queries)
    arcs.require_rows(values)
    keys, queries, values = map(full_precision, (keys, queries, values))
    with torch.autocast(values.device.type, enabled=False):
        if not has_kernel(values):
            return plain_attend(arcs, score, keys, queries, values, rate, training)
        heads, width = values.shape[1:]
        # The dot product runs along the lanes. The other scores give each head a lane.
        keys, queries = (_padded(x if score.kind == "dot" else x.transpose(1, 2)) for x in (keys, queries))
        mask = (new_seed(), float(rate)) if training and rate else (0, 0.0)
        function = _Additive if score.kind == "additive" else _Pairwise
        settings = _Settings(arcs, (float(score.factor), heads), mask, torch.is_grad_enabled())
        out = function.apply(settings, keys, queries, _padded(values)).unflatten(1, (heads, -1))
        return out if out.shape[2] == width else out[..., :width]


def _padded(x: Tensor) -> Tensor:
    """With the last axis in whole vectors, as a matrix."""
    return (F.pad(x, (0, missing)) if (missing := -x.shape[2] % LANES) else x).flatten(1)


@dataclass(frozen=True)
class _Settings:
    """All that a kernel needs beside the keys, queries and values."""

    arcs: Arcs
    score: tuple[float, int]
    mask: tuple[int, float]
    needs_gradients: bool

    @property
    def padded_heads(self) -> int:
        return self.score[1] + -self.score[1] % LANES

    @property
    def cuts(self) -> np.ndarray:
        return np.stack([self.arcs.by_receiver.cuts, self.arcs.by_sender.cuts])

    def arguments(self, inputs: Sequence[Tensor], *groups: Sequence[Tensor]) -> list[Any]:
        kernels.use_threads_for(inputs[2])
        log_weights = torch.empty(0) if self.arcs.weights is None else self.arcs.weights.log().float()
        operands, *others = (tuple(map(as_array, group)) for group in ([*inputs, log_weights], *groups))
        return [self.score, operands, self.mask, *others]


class _Additive(torch.autograd.Function):
    """Scores, softmax, dropout and weighted sum as one kernel."""

    @staticmethod
    def forward(ctx: Any, settings: _Settings, *inputs: Tensor) -> Tensor:
        rows, values, padded = settings.arcs.by_receiver, inputs[2], settings.padded_heads
        nodes = len(inputs[1])
        kept = nodes if settings.needs_gradients else 0
        results = values.new_empty(nodes, values.shape[1]), values.new_zeros(nodes, 3 * padded)
        sloped = values.new_empty(kept, values.shape[1]), values.new_empty(kept, padded)
        additive_kernels.forward(rows.cuts, rows.arrays, *settings.arguments(inputs, [*results, *sloped]))
        ctx.settings = settings
        ctx.save_for_backward(*inputs, *results, *sloped)
        return results[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        settings, saved = ctx.settings, ctx.saved_tensors
        gradients = [grad.new_empty(x.shape) for x in saved[:3]]
        arguments = settings.arguments(saved[:3], saved[3:], [grad, *gradients])
        gradients[1].zero_()  # The kernel leaves out the padding.
        additive_kernels.backward(settings.cuts, settings.arcs.by_sender.arrays, *arguments)
        return None, *gradients


class _Pairwise(torch.autograd.Function):
    """The same for the distance and the dot product."""

    @staticmethod
    def forward(ctx: Any, settings: _Settings, *inputs: Tensor) -> Tensor:
        rows, values, nodes = settings.arcs.by_receiver, inputs[2], len(inputs[1])
        results = values.new_empty(nodes, values.shape[1]), values.new_zeros(nodes, 3 * settings.padded_heads)
        pairwise_kernels.forward(rows.cuts, rows.arrays, *settings.arguments(inputs, results))
        ctx.settings = settings
        ctx.save_for_backward(*inputs, *results)
        return results[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        settings, arcs, saved = ctx.settings, ctx.settings.arcs, ctx.saved_tensors
        gradients = [grad.new_empty(x.shape) for x in saved[:3]]
        at_scores = grad.new_empty(len(arcs), settings.padded_heads)
        arguments = settings.arguments(saved[:3], saved[3:], [grad, *gradients, at_scores])
        pairwise_kernels.backward(settings.cuts, arcs.by_receiver.arrays, arcs.by_sender.arrays, *arguments)
        return None, *gradients


def plain_attend(
    arcs: Arcs, score: Score, keys: Tensor, queries: Tensor, values: Tensor, rate: float = 0.0, training: bool = False
) -> Tensor:
    """In torch alone, for any device. It keeps a few floats for each arc and head."""
    scores = _scores(arcs, score, keys, queries)  # (E, H)
    scores = scores if arcs.weights is None else scores + arcs.weights.log().unsqueeze(1)
    receivers, shape = arcs.receivers.long(), (arcs.shape[1], scores.shape[1])
    largest = scores.new_full(shape, LOWEST)
    largest.scatter_reduce_(0, receivers.unsqueeze(1).expand_as(scores), scores.detach(), "amax")
    weights = (scores - largest.index_select(0, receivers)).exp()
    sums = weights.new_zeros(shape).index_add(0, receivers, weights)
    weights = weights / sums.where(sums > 0, 1).index_select(0, receivers)
    return _WeightedSums.apply(arcs, dropout(weights, rate, training), values)


def _scores(arcs: Arcs, score: Score, keys: Tensor, queries: Tensor) -> Tensor:
    if score.kind == "dot":
        return _Dots.apply(arcs, keys, queries)
    keys, queries = keys.index_select(0, arcs.senders), queries.index_select(0, arcs.receivers)
    if score.kind == "additive":
        return F.leaky_relu((keys + queries).squeeze(2), score.factor)
    return -score.factor * ((keys - queries).square().sum(dim=2) + SQUARED_DISTANCE_FLOOR).sqrt()


class _WeightedSums(torch.autograd.Function):
    """Each receiver's sum of values, with a weight for each arc and head."""

    @staticmethod
    def forward(ctx: Any, arcs: Arcs, weights: Tensor, values: Tensor) -> Tensor:
        ctx.arcs = arcs
        ctx.save_for_backward(weights, values)
        return _head_sums(arcs.by_receiver, weights, values)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        arcs, (weights, values) = ctx.arcs, ctx.saved_tensors
        return None, _dots(arcs, values, grad), _head_sums(arcs.by_sender, weights, grad)


class _Dots(torch.autograd.Function):
    """Each arc's product of its sender's key and its receiver's query."""

    @staticmethod
    def forward(ctx: Any, arcs: Arcs, keys: Tensor, queries: Tensor) -> Tensor:
        ctx.arcs = arcs
        ctx.save_for_backward(keys, queries)
        return _dots(arcs, keys, queries)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        arcs, (keys, queries) = ctx.arcs, ctx.saved_tensors
        return None, _head_sums(arcs.by_sender, grad, queries), _head_sums(arcs.by_receiver, grad, keys)


def _head_sums(rows: Rows, weights: Tensor, table: Tensor) -> Tensor:
    by_head = weights.index_select(0, rows.numbers).T.contiguous()
    return torch.stack([rows.sums(table[:, head], each) for head, each in enumerate(by_head)], dim=1)


def _dots(arcs: Arcs, sent: Tensor, received: Tensor) -> Tensor:
    dots = sent.new_empty(len(arcs), sent.shape[1])
    for span in spans(len(arcs), aggregation.FLOATS_AT_ONCE // sent.shape[1:].numel()):
        products = sent.index_select(0, arcs.senders[span]).mul_(received.index_select(0, arcs.receivers[span]))
        dots[span] = products.sum(dim=2)
    return dots
