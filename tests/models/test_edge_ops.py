"""The edge operations, as kernels and in torch alone, against DGL's."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import assert_close

from farhop.data import import_dgl
from farhop.models import ops
from farhop.models.ops import ArcMatrix, Arcs, Score, aggregation
from farhop.models.ops.attention import plain_attend
from farhop.models.ops.maxima import plain_maximum

dgl = import_dgl()
CPU = torch.device("cpu")
SCORES = {"additive": Score("additive", 0.2), "distance": Score("distance", 0.7), "dot": Score("dot")}
either_weights = pytest.mark.parametrize("is_weighted", [False, True])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(aggregation, "FLOATS_AT_ONCE", 2000)
    torch.manual_seed(0)


def block_of(is_weighted, senders=50, receivers=30, arcs=400):
    """Unsorted, with a hub, repeated arcs, and nodes that send or receive nothing."""
    random = np.random.default_rng(0)
    ends = random.integers(senders - 3, size=arcs), ((receivers - 2) * random.random(arcs) ** 3).astype(int)
    block = dgl.create_block(tuple(map(torch.from_numpy, ends)), senders, receivers)
    weights = 3 * torch.rand(arcs) if is_weighted else torch.ones(arcs)
    return block, Arcs.of(block, CPU, weights if is_weighted else None), weights.unsqueeze(1)


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def with_gradients(function, *inputs):
    torch.manual_seed(1)
    out = function(*inputs)
    return out, *torch.autograd.grad(out, inputs, torch.arange(out.numel()).view_as(out).sin())


def assert_same(function, twin, *inputs):
    for found, expected in zip(with_gradients(function, *inputs), with_gradients(twin, *inputs), strict=True):
        assert_close(found, expected, 2e-5 * max(1, expected.abs().max().item()))


@either_weights
@pytest.mark.parametrize("kind", ["scaled", "mean", "symmetric"])
def test_a_sum_equals_dgls(kind, is_weighted):
    block, arcs, weights = block_of(is_weighted)
    sent, received = (torch.bincount(ends, weights[:, 0], 50).clamp_min(1e-9)[:, None] for ends in block.edges())
    received = received[:30]
    before, after = {"scaled": (1, 1), "mean": (1, 1 / received), "symmetric": (sent**-0.5, received**-0.5)}[kind]

    def twin(x):
        return dgl.ops.u_mul_e_sum(block, x * before, weights) * after

    assert_same(getattr(ArcMatrix, kind)(arcs).__matmul__, twin, *leaves((50, 11)))


@either_weights
@pytest.mark.parametrize("maximum", [ops.maximum, plain_maximum])
def test_the_maximum_equals_dgls(maximum, is_weighted):
    block, arcs, weights = block_of(is_weighted)

    def twin(x):
        return dgl.ops.copy_e_max(block, x[block.edges()[0]] * weights).nan_to_num(neginf=0)

    assert_same(lambda x: maximum(arcs, x), twin, *leaves((50, 37)))


def dgls_attention(block, weights, kind, keys, queries, values, rate):
    if kind == "additive":
        scores = F.leaky_relu(dgl.ops.u_add_v(block, keys, queries), 0.2).squeeze(2)
    elif kind == "distance":
        scores = -0.7 * dgl.ops.u_sub_v(block, keys, queries).norm(dim=2)
    else:
        scores = dgl.ops.u_dot_v(block, keys, queries).squeeze(2)
    attention = ops.dropout(dgl.ops.edge_softmax(block, scores + weights.log()), rate, training=True)
    return dgl.ops.u_mul_e_sum(block, values, attention.unsqueeze(2))


@pytest.mark.parametrize("attend", [ops.attend, plain_attend])
@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(
    ("heads", "depth", "width", "rate", "is_weighted"),
    [(1, 4, 64, 0, False), (8, 8, 8, 0.6, False), (3, 5, 7, 0.3, True), (11, 17, 2, 0, True), (9, 1, 24, 0.5, False)],
)
def test_attention_equals_dgls_with_the_same_dropout(heads, depth, width, rate, is_weighted, kind, attend):
    (block, arcs, weights), depth = block_of(is_weighted), 1 if kind == "additive" else depth
    assert_same(
        lambda *inputs: attend(arcs, SCORES[kind], *inputs, rate, training=True),
        lambda *inputs: dgls_attention(block, weights, kind, *inputs, rate),
        *leaves((50, heads, depth), (30, heads, depth), (50, heads, width)),
    )


@pytest.mark.parametrize("attend", [ops.attend, plain_attend])
@pytest.mark.parametrize(
    ("keys", "weights", "expected"),
    [
        ([1e4, 1e4 + 1], None, 1 / (1 + math.e)),
        ([-1e30, 1e30], None, 0),
        ([0, 50], None, math.exp(-50)),
        ([0, 1e4], [2, 0], 1),
        ([0, 1], [0, 0], 0),
        ([0, math.nan], None, math.nan),
        ([math.nan, 0], None, math.nan),
    ],
)
def test_the_first_of_two_arcs_gets_its_share_at_the_extremes(keys, weights, expected, attend):
    arcs = Arcs((np.arange(2), np.zeros(2, int)), (2, 1), CPU, weights and torch.tensor(weights).float())
    keys, values = torch.tensor(keys).float().view(2, 1, 1), torch.tensor([1.0, 0]).view(2, 1, 1)
    found = attend(arcs, Score("additive", 1), keys, torch.zeros(1, 1, 1), values).item()
    assert found == pytest.approx(expected, rel=1e-6, abs=0, nan_ok=True)


def every_operation(arcs):
    return [
        ArcMatrix.symmetric(arcs).__matmul__,
        lambda x: ops.maximum(arcs, x),
        lambda x: ops.attend(arcs, Score("dot"), x[:, None], x[: arcs.shape[1], None], x[:, None], 0.5, True)[:, 0],
    ]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_graph_without_arcs_gives_zeros(dtype):
    for operation in every_operation(block_of(False, arcs=0)[1]):
        out, gradient = with_gradients(operation, torch.ones(50, 4, dtype=dtype, requires_grad=True))
        assert (out.shape, out.count_nonzero(), gradient.count_nonzero()) == ((30, 4), 0, 0)


def test_features_of_another_graph_are_refused():
    for operation in every_operation(block_of(False)[1]):
        with pytest.raises(ValueError, match=r"has \(50, 30\) senders and receivers"):
            operation(torch.ones(40, 4))


def test_no_result_depends_on_the_number_of_threads():
    arcs, (x,), before = block_of(True, 3000, 2000, 30_000)[1], leaves((3000, 40)), torch.get_num_threads()
    for operation in every_operation(arcs):
        outcomes = []
        for threads in (1, 2, before):
            torch.set_num_threads(threads)
            outcomes.append(with_gradients(operation, x))
        assert all(map(torch.equal, *outcomes[:2]))


def test_sums_are_in_float32_under_autocast():
    x = torch.randn(50, 8).bfloat16().float().requires_grad_()
    for operation in every_operation(block_of(False)[1])[:2]:
        with torch.autocast("cpu", torch.bfloat16):
            found = operation(x.bfloat16())
        assert_close(found, operation(x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_nothing_of_the_size_arcs_by_width_is_kept(dtype):
    arcs, kept = block_of(False, arcs=4000)[1], [0]
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
        for operation in every_operation(arcs):
            operation(torch.randn(50, 32, dtype=dtype, requires_grad=True))
    assert 0 < max(kept) <= len(arcs)
