"""Attention by the distance or the dot product of key and query, on the CPU. node_loops.py has the shapes.

The backward pass walks each sender's arcs and computes the weights again. It leaves the gradient at each score for a
last walk over each receiver's arcs.
"""

import numba
from numpy import uint64

from farhop.models.ops import node_loops as loops
from farhop.models.ops.kernels import callee, inlined, kernel
from farhop.models.ops.lanes import LANES, ask_for, load, repeated, root, store, total
from farhop.models.ops.node_loops import GROUP, Array, Dropout, Rows, Span
from farhop.models.ops.row_sums import sum_rows

# The keys and queries, the values, and the arcs' log weights or an empty array. For the dot product, keys and queries
# have shape (nodes, H * D), and for the distance (nodes, D * P).
Operands = tuple[Array, Array, Array, Array]
# The distance's decay, or 0 for the dot product, and the number of heads.
Score = tuple[float, int]

# The norm has no derivative at 0, which is the length of every self-loop.
SQUARED_DISTANCE_FLOOR = 1e-12


@kernel
def forward(cuts: Array, rows: Rows, score: Score, operands: Operands, dropout: Dropout, results: tuple) -> None:
    """`results` are the output and the softmax."""
    for piece in numba.prange(len(cuts) - 1):
        _receive(cuts[piece], cuts[piece + 1], rows, score, operands, dropout, results)


@callee
def _receive(
    first: int, last: int, rows: Rows, score: Score, operands: Operands, dropout: Dropout, results: tuple
) -> None:
    (keys, queries, values, log_weights), (out, softmax) = operands, results
    weights = loops.scratch(rows, first, last, softmax.shape[1] // 3)
    heads_of = loops.heads_of_vectors(values, score[1])
    for node in range(first, last):
        span = loops.span_of(rows, node)
        _score(score, queries, node, keys, span, weights)
        loops.add_log_weights(log_weights, span, weights)
        loops.normalise(weights, span[3], softmax, node)
        loops.drop(dropout, span, weights)
        sum_rows(values, span, heads_of, (weights,), (out,), (node,))


@kernel
def backward(
    cuts: Array,
    by_receiver: Rows,
    by_sender: Rows,
    score: Score,
    operands: Operands,
    dropout: Dropout,
    results: tuple,
    gradients: tuple,
) -> None:
    """`cuts` has the receivers' and the senders'. `gradients` are at the output, keys, queries, values and scores."""
    # One loop for the three passes, since Numba compiles each parallel loop apart.
    for step in range(3):
        for piece in numba.prange(cuts.shape[1] - 1):
            first, last = cuts[step % 2, piece], cuts[step % 2, piece + 1]
            if step == 0:
                _correct(first, last, score[1], results, gradients[0])
            elif step == 1:
                _to_senders(first, last, by_sender, score, operands, dropout, results[1], gradients)
            else:
                _to_queries(first, last, by_receiver, score, operands, results[1].shape[1] // 3, gradients)


@callee
def _correct(first: int, last: int, heads: int, results: tuple, grad: Array) -> None:
    """The softmax takes the weighted mean of the weights' gradients from each. That mean is gradient · output."""
    out, softmax = results
    width, column = out.shape[1] // heads, 2 * softmax.shape[1] // 3
    for node in range(first, last):
        for head in range(heads):
            softmax[node, column + head] = loops.dot_head(grad, node, out, node, head, width)


@callee
def _to_senders(
    first: int,
    last: int,
    rows: Rows,
    score: Score,
    operands: Operands,
    dropout: Dropout,
    softmax: Array,
    gradients: tuple,
) -> None:
    (keys, queries, values, log_weights), (grad, at_keys, _, at_values, at_all_scores) = operands, gradients
    heads, padded = score[1], softmax.shape[1] // 3
    heads_of, heads_of_keys = loops.heads_of_vectors(values, heads), loops.heads_of_vectors(keys, heads)
    weights, corrections = loops.scratch(rows, first, last, padded), loops.scratch(rows, first, last, padded)
    at_scores = loops.scratch(rows, first, last, padded)
    for node in range(first, last):
        span = loops.span_of(rows, node)
        _, numbers, start, count = span
        _score(score, keys, node, queries, span, weights)
        loops.add_log_weights(log_weights, span, weights)
        loops.normalise_again(weights, span, softmax, corrections)
        loops.drop(dropout, span, weights)
        for arc in range(count):
            ask_for(at_all_scores, loops.at(numbers, start + arc), 0)
        _dot_rows(values, node, grad, span, heads, at_scores)
        sum_rows(grad, span, heads_of, (weights,), (at_values,), (node,))
        for arc in range(count):
            for head in range(0, padded, LANES):
                at_score = load(weights, arc, head) * load(at_scores, arc, head) - load(corrections, arc, head)
                store(at_scores, arc, head, at_score)
                store(at_all_scores, loops.at(numbers, start + arc), head, at_score)
        _score_backward(score[0], keys, node, queries, span, at_scores, heads_of_keys, at_keys)


@callee
def _to_queries(
    first: int, last: int, rows: Rows, score: Score, operands: Operands, padded: int, gradients: tuple
) -> None:
    (keys, queries, _, _), (_, _, at_queries, _, at_all_scores) = operands, gradients
    at_scores, heads_of = loops.scratch(rows, first, last, padded), loops.heads_of_vectors(keys, score[1])
    for node in range(first, last):
        span = loops.span_of(rows, node)
        _, numbers, start, count = span
        for head in range(0, padded, LANES):
            for arc in range(count):
                store(at_scores, arc, head, load(at_all_scores, loops.at(numbers, start + arc), head))
        _score_backward(score[0], queries, node, keys, span, at_scores, heads_of, at_queries)


@inlined
def _score(score: Score, own: Array, node: int, others: Array, span: Span, out: Array) -> None:
    """Both kinds are symmetric, so `own` may be the keys or the queries."""
    (decay, heads), (ids, _, start, count), padded = score, span, out.shape[1]
    if not decay:
        _dot_rows(own, node, others, span, heads, out)
        return
    for head in range(0, padded, LANES):
        for arc in range(count):
            ask_for(others, loops.ahead(span, arc), head)
            store(out, arc, head, _distance(own, node, others, loops.at(ids, start + arc), head, padded) * -decay)


@inlined
def _score_backward(
    decay: float, own: Array, node: int, others: Array, span: Span, at_scores: Array, heads_of: Array, out: Array
) -> None:
    (ids, _, start, count), padded = span, at_scores.shape[1]
    if not decay:
        sum_rows(others, span, heads_of, (at_scores,), (out,), (node,))
        return
    for head in range(0, padded, LANES):
        for arc in range(count):
            distance = _distance(own, node, others, loops.at(ids, start + arc), head, padded)
            store(at_scores, arc, head, load(at_scores, arc, head) * -decay / distance)
        for column in range(head, own.shape[1], padded):
            here, summed = load(own, node, column), repeated(0)
            for arc in range(count):
                summed = summed + load(at_scores, arc, head) * (here - load(others, loops.at(ids, start + arc), column))
            store(out, node, column, summed)


@inlined
def _distance(own: Array, node: int, others: Array, other: int, head: int, padded: int) -> Array:
    squared, column = repeated(0), head
    while column < own.shape[1]:
        gap = load(own, node, column) - load(others, other, column)
        squared, column = squared + gap * gap, column + padded
    return root(squared + SQUARED_DISTANCE_FLOOR)


@inlined
def _dot_rows(own: Array, node: int, table: Array, span: Span, heads: int, out: Array) -> None:
    """out[arc, head] = own[node] · the arc's row, over that head's columns. The last arc fills up the last group."""
    (ids, _, start, count), width = span, own.shape[1] // heads
    for arc in range(0, count, GROUP):
        first, last, row = start + arc, start + count - 1, uint64(arc)
        a, b = loops.at(ids, first), loops.at(ids, min(first + 1, last))
        c, d = loops.at(ids, min(first + 2, last)), loops.at(ids, min(first + 3, last))
        next_a, next_b = loops.ahead(span, arc), loops.ahead(span, arc + 1)
        next_c, next_d = loops.ahead(span, arc + 2), loops.ahead(span, arc + 3)
        for head in range(heads):
            with_a = with_b = with_c = with_d = repeated(0)
            for column in range(head * width, (head + 1) * width, LANES):
                for later in (next_a, next_b, next_c, next_d):
                    ask_for(table, later, column)
                here = load(own, node, column)
                with_a, with_b = with_a + here * load(table, a, column), with_b + here * load(table, b, column)
                with_c, with_d = with_c + here * load(table, c, column), with_d + here * load(table, d, column)
            out[row, head], out[row + uint64(1), head] = total(with_a), total(with_b)
            out[row + uint64(2), head], out[row + uint64(3), head] = total(with_c), total(with_d)
