import copy
import os
import subprocess
import sys

import pytest
import torch
from helpers import assert_close
from torch import nn

from farhop.models import ops
from farhop.models.ops.fused import IDENTITY, RELU, plain_norm_act_drop
from farhop.models.ops.mixing import plain_mix_affine


def with_gradients(function, leaves):
    torch.manual_seed(1)
    out = function()
    gradients = torch.autograd.grad(out, leaves, torch.randn(out.shape), allow_unused=True, materialize_grads=True)
    return [out, *gradients]


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_masks_are_fair_and_independent(rate):
    torch.manual_seed(0)
    first, second = (ops.dropout(torch.ones(2000, 500), rate, True) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    noise, other = (((mask == 0).double() - rate) / (rate * (1 - rate)) ** 0.5 for mask in (first, second))
    # Each of these has mean 0 and deviation 1 if the mask's entries are independent draws.
    assert abs(noise.sum() / 1000) < 4
    for lines in (noise.sum(dim=0) / 2000**0.5, noise.sum(dim=1) / 500**0.5):
        assert lines.std() == pytest.approx(1, abs=0.12)
    for neighbour in (other, noise.roll(1, 0), noise.roll(1, 1), noise.roll(16, 1), noise.roll((1, 1), (0, 1))):
        assert abs((noise * neighbour).sum() / 1000) < 4


def test_dropout_is_seeded_and_its_gradient_has_the_same_mask():
    x = torch.ones(3, 40, 17, requires_grad=True)
    torch.manual_seed(5)
    out = ops.dropout(x, 0.3, True)
    assert torch.equal(torch.autograd.grad(out.sum(), x)[0], out)
    torch.manual_seed(5)
    assert torch.equal(ops.dropout(x, 0.3, True), out)
    assert ops.dropout(x, 0.3, False) is x


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("with_skip", [True, False])
@pytest.mark.parametrize("with_norm", [True, False])
@pytest.mark.parametrize("slope", ["learnt", RELU, IDENTITY])
def test_the_fused_layer_equals_stock_modules(slope, with_norm, with_skip, training):
    torch.manual_seed(0)
    x, skip = torch.randn(150, 9, requires_grad=True), torch.randn(150, 21, requires_grad=True)
    learnt, linear, norm = torch.tensor([-0.3], requires_grad=True), nn.Linear(9, 21), nn.BatchNorm1d(21)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    outcomes = []
    for fused, own in [(True, norm.train(training)), (False, copy.deepcopy(norm))]:
        rest = (own if with_norm else None, learnt if slope == "learnt" else slope, 0.4, training)
        rest += (skip if with_skip else None,)

        def layer(fused=fused, rest=rest):
            return ops.linear_norm_act_drop(x, linear, *rest) if fused else plain_norm_act_drop(linear(x), *rest)

        outcomes.append(
            [*with_gradients(layer, [x, skip, learnt, *linear.parameters(), *own.parameters()]), *own.buffers()]
        )
    for actual, expected in zip(*outcomes, strict=True):
        assert_close(actual, expected, 1e-4)


def test_batch_statistics_survive_a_large_mean():
    x = torch.randn(1000, 4) + 1e4
    expected = nn.BatchNorm1d(4).double()(x.double())
    assert_close(ops.norm_act_drop(x, nn.BatchNorm1d(4), IDENTITY, 0, True), expected, 5e-3)


def test_a_nan_is_not_hidden():
    assert ops.norm_act_drop(torch.full((4, 4), torch.nan), None, RELU, 0.5, True).isnan().all()


def test_the_fused_layer_keeps_only_its_input():
    x, saved = torch.randn(64, 8, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        ops.norm_act_drop(x, nn.BatchNorm1d(8), RELU, 0.5, True)
    assert [tensor.data_ptr() for tensor in saved] == [x.data_ptr()]


@pytest.mark.parametrize(("rows", "rate"), [(70, 0.0), (70, 0.5), (2, 0.95)])
def test_skipping_dropped_rows_changes_nothing(rows, rate):
    states = [torch.randn(rows, 6, requires_grad=True) for _ in range(3)]
    linears, weights = nn.ModuleList(nn.Linear(6, 5) for _ in range(3)), torch.rand(rows, 3, requires_grad=True)
    leaves = [weights, *states, *linears.parameters()]
    fast = with_gradients(lambda: ops.mix_affine(states, linears, weights, rate, True), leaves)
    plain = with_gradients(lambda: plain_mix_affine(states, linears, ops.dropout(weights, rate, True)), leaves)
    for actual, expected in zip(fast, plain, strict=True):
        assert_close(actual, expected, 1e-4)


def test_sparse_rows_act_as_the_dense_matrix():
    dense = torch.randn(30, 20) * (torch.rand(30, 20) < 0.2)
    dense[[0, -1]] = dense[:, [0, -1]] = 0
    weight, scales = torch.randn(20, 4, requires_grad=True), torch.rand(30, 1)
    sparse = ops.SparseRows.of(dense.numpy())
    dropped = (sparse * scales).dropout(0.5, True)
    mask = (dropped @ torch.eye(20)) != 0
    assert 0 < mask.sum() < dense.count_nonzero()
    fast = with_gradients(lambda: dropped @ weight, [weight])
    plain = with_gradients(lambda: (dense * scales * mask * 2) @ weight, [weight])
    for actual, expected in zip(fast, plain, strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("rows", [[3, 0, 29, 1], [0], list(range(30))])
def test_chosen_sparse_rows_are_those_of_the_dense_matrix(rows):
    dense = torch.randn(30, 20) * (torch.rand(30, 20) < 0.2)
    dense[0], dense[1, 0] = 0, 5
    sparse = ops.SparseRows.of(dense.numpy())
    assert torch.equal(sparse.at(sparse.places(torch.tensor(rows))) @ torch.eye(20), dense[rows])


def test_kernels_use_torchs_threads_and_give_the_same_bits_on_any_number():
    script = """
import numba, torch
from farhop.models import ops
x, outcomes = torch.randn(1000, 33, requires_grad=True), []
for threads in (1, 2):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    out = ops.norm_act_drop(x, torch.nn.BatchNorm1d(33), 0.0, 0.5, True)
    outcomes.append(torch.cat([out, *torch.autograd.grad(out, x, out)]))
    assert numba.get_num_threads() == torch.get_num_threads() == threads
assert torch.equal(*outcomes)
"""
    environment = {**os.environ, "NUMBA_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("transposed", [False, True])
def test_a_tiled_sparse_product_is_the_plain_one(transposed, monkeypatch):
    dense = torch.randn(50, 21) * (torch.rand(50, 21) < 0.2)
    dense[[0, 7, 49]] = 0
    weight = (torch.randn(96, 21).T if transposed else torch.randn(21, 96)).requires_grad_()
    monkeypatch.setattr("farhop.models.ops.sparse.TILED_FROM", 0)
    monkeypatch.setattr("farhop.models.ops.arcs.Rows.sums", None)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    tiled, plain, grad = ops.SparseRows.of(dense.numpy()) @ weight, dense @ weight, torch.randn(50, 96)
    assert_close(tiled, plain)
    assert_close(*(torch.autograd.grad(out, weight, grad)[0] for out in (tiled, plain)))
