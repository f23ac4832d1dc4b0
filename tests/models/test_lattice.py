import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from helpers import assert_close, random_matrix, small_dataset, trained

from farhop.data import FarhopError
from farhop.models.ops import global_means
from farhop.models.ops.global_means import exact_means, lattice_means, lattices
from farhop.models.ops.lattice import (
    GAUSSIAN_TAPS,
    blur_variance,
    elevate,
    enclosing_simplex,
    gaussian_scale,
    lattice_filter,
    plain_lattice_filter,
    simplex_vertex,
)

both_filters = pytest.mark.parametrize("apply", [lattice_filter, plain_lattice_filter])
BLURS = ["mixture", "gaussian", "wide_taps"]
WIDE_TAPS = lattices("wide_taps", 2)[0][2]


def normal(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng([seed, *shape]).standard_normal(shape))


def lifted(positions):
    return elevate(positions, gaussian_scale(positions.shape[-1]))


def simplices(y):
    origin, ranks, weights = enclosing_simplex(y)
    return torch.stack([simplex_vertex(origin, ranks, k) for k in range(y.shape[-1])], dim=-2), weights


@pytest.mark.parametrize(
    ("point", "y", "ranks", "weights", "vertices"),
    [
        (
            (0.3, -0.7),
            (-0.180385, -1.219615, 1.4),
            [1, 2, 0],
            (0.126795, 0.346410, 0.526795),
            [[0, 0, 0], [1, -2, 1], [-1, -1, 2]],
        ),
        (
            (1, 0.2),
            (1.932051, -1.532051, -0.4),
            [2, 0, 1],
            (0.154701, 0.222650, 0.622650),
            [[3, -3, 0], [1, -2, 1], [2, -1, -1]],
        ),
        (
            (0.2, 0.9),
            (1.246410, 0.553590, -1.8),
            [2, 1, 0],
            (0.015470, 0.769060, 0.215470),
            [[3, 0, -3], [1, 1, -2], [2, -1, -1]],
        ),
    ],
)
def test_known_points(point, y, ranks, weights, vertices):
    elevated = lifted(torch.tensor(point, dtype=torch.float64))
    assert_close(elevated, y, 1e-6)
    assert enclosing_simplex(elevated)[1].tolist() == ranks
    assert simplices(elevated)[0].tolist() == vertices
    assert_close(simplices(elevated)[1], weights, 1e-6)


@both_filters
def test_a_known_filter(apply):
    y = lifted(torch.tensor([[[0.3, -0.7], [1, 0.2], [-2, 1.3]]], dtype=torch.float64))
    assert len(simplices(y)[0].reshape(-1, 3).unique(dim=0)) == 8
    weighted, total = apply(y, torch.tensor([[[1.0, 1], [2, 1], [4, 1]]]).double(), GAUSSIAN_TAPS)[0].T
    assert_close(total, [0.171901, 0.173567, 0.097870], 1e-6)
    assert_close(weighted / total, [1.388625, 1.638994, 4], 1e-6)


@pytest.mark.parametrize("dimensions", [1, 2, 4, 8])
def test_every_point_is_a_convex_mix_of_lattice_vertices(dimensions):
    y = lifted(torch.cat([5 * normal(500, dimensions), torch.zeros(1, dimensions)]))
    vertices, weights = simplices(y)
    assert weights.min() >= -1e-12
    assert_close(weights.sum(dim=1), np.ones(501), 1e-12)
    assert_close((weights.unsqueeze(2) * vertices).sum(dim=1), y, 1e-12)
    assert not vertices.sum(dim=2).any()
    assert (vertices % (dimensions + 1) == torch.arange(dimensions + 1).unsqueeze(1)).all()


def filter_matrix(y, taps):
    """S^T B S, with whole vertices as dictionary keys, so that it shares no codes with the filters."""
    (vertices, weights), m, ids = simplices(y), y.shape[1], {}
    splat = np.zeros((len(y) * m, len(y)))
    for point, k in product(range(len(y)), range(m)):
        splat[ids.setdefault(tuple(vertices[point, k].tolist()), len(ids)), point] = weights[point, k]
    grid = splat
    for step in m * np.eye(m, dtype=int) - 1:
        blur = np.zeros((len(splat), len(splat)))
        for (vertex, row), distance in product(ids.items(), range(1 - len(taps), len(taps))):
            if (other := tuple(vertex + distance * step)) in ids:
                blur[row, ids[other]] = taps[abs(distance)]
        grid = blur @ grid
    return splat.T @ grid


@both_filters
@pytest.mark.parametrize("taps", [GAUSSIAN_TAPS, WIDE_TAPS])
@pytest.mark.parametrize("dimensions", [1, 3, 4])
def test_the_filter_and_its_transpose_equal_their_matrix(apply, taps, dimensions):
    y, values, grad = lifted(normal(40, dimensions)), normal(40, 3).requires_grad_(), normal(40, 3, seed=1)
    matrix, out = filter_matrix(y, taps), apply(y[None], values[None], taps)[0]
    assert_close(out, matrix @ values.detach().numpy(), 1e-12)
    assert_close(torch.autograd.grad(out, values, grad)[0], matrix.T @ grad.numpy(), 1e-12)
    assert dimensions == 1 or not np.allclose(matrix, matrix.T)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("dimensions", "spread"), [(2, 0), (2, 1), (4, 0.5), (5, 3), (8, 10), (8, 1e6)])
def test_the_hashed_filter_equals_the_plain_one_with_gradients(dimensions, spread, dtype):
    results = []
    for apply in (lattice_filter, plain_lattice_filter):
        positions = (spread * normal(3, 400, dimensions)).to(dtype).requires_grad_()
        values = normal(3, 400, 9).to(dtype).requires_grad_()
        out = apply(lifted(positions), values, GAUSSIAN_TAPS, torch.arange(400) % 3)
        results.append([out, *torch.autograd.grad(out, [positions, values], normal(3, 400, 9, seed=1).to(dtype))])
    for fast, plain in zip(*results, strict=True):
        assert_close(fast, plain, 2e-4 if dtype == torch.float32 else 1e-10)


@both_filters
@pytest.mark.parametrize("taps", [GAUSSIAN_TAPS, WIDE_TAPS])
def test_the_positions_gradient_is_a_gaussians_with_the_filters_weights(apply, taps):
    y, values, grad = lifted(normal(40, 3)).requires_grad_(), normal(40, 2), normal(40, 2, seed=1)
    pairs = torch.from_numpy(filter_matrix(y.detach(), taps)) * (grad @ values.T)
    squared_distances = (y.unsqueeze(0) - y.unsqueeze(1)).square().sum(dim=2)
    expected = -(pairs * squared_distances).sum() / (2 * blur_variance(taps, 4))
    found = (apply(y[None], values[None], taps)[0] * grad).sum()
    assert_close(*(torch.autograd.grad(each, y)[0] for each in (found, expected)), 1e-12)


@pytest.mark.parametrize(("spread", "least"), [(0.5, 0.97), (1, 0.97), (3, 0.9), (10, 0.7)])
def test_the_positions_gradient_points_where_the_exact_filters_does(spread, least):
    points = normal(1, 1000, 4)
    values, target = ((points @ normal(4, 4, seed=seed) / 2).sin() for seed in (1, 2))
    positions, values = (spread * points).requires_grad_(), values + 0.3 * normal(1, 4, 1000).mT
    found, exact = (
        torch.autograd.grad((means - target).square().sum(), positions)[0].flatten()
        for means in (lattice_means(positions, values, "mixture"), exact_means(positions, values))
    )
    assert torch.cosine_similarity(found, exact, dim=0) > least
    assert 0.6 < found.norm() / exact.norm() < 1.2


def test_a_rounding_error_does_not_grow_in_training():
    """On generated words. The filter's literal derivative lets it grow to about 0.01."""
    words = (np.random.default_rng(0).random((180, 300)) < 0.2).astype(np.float32)
    dataset = replace(small_dataset(180), features=words)
    rounded = replace(dataset, features=words * (1 + 1e-7 * random_matrix(180, 300)))
    settings = "model=phgcn", "model.heads=1", "model.hidden=32", "train.epochs=10"
    one, other = (trained(each, *settings)[1][-1]["loss"] for each in (dataset, rounded))
    assert one == pytest.approx(other, abs=1e-4)


@pytest.mark.parametrize("blur", [*BLURS, "exact"])
def test_means_keep_constants_ignore_order_and_mix_no_heads_or_graphs(blur):
    def means(positions, values, graph_ids=None):
        if blur == "exact":
            return exact_means(positions, values, graph_ids)
        return lattice_means(positions, values, blur, graph_ids)

    positions, values, graph_ids = normal(2, 90, 4) / 2, normal(2, 90, 3), torch.arange(90) % 3
    together, order = means(positions, values, graph_ids), torch.from_numpy(np.random.default_rng(0).permutation(90))
    assert_close(means(positions, torch.full_like(values, 7)), torch.full_like(values, 7), 1e-12)
    assert_close(means(positions[:, order], values[:, order], graph_ids[order]), together[:, order], 1e-12)
    for head, graph in product(range(2), range(3)):
        part = (slice(head, head + 1), graph_ids == graph)
        assert_close(means(positions[part], values[part]), together[part], 1e-12)
    assert not torch.allclose(together, means(positions, values), atol=0.1)


def test_exact_means_in_chunks_equal_the_formula(monkeypatch):
    monkeypatch.setattr(global_means, "PAIRS_AT_ONCE", 200)
    inputs = positions, values = normal(2, 15, 3).requires_grad_(), normal(2, 15, 2).requires_grad_()
    kernel = (-(positions.unsqueeze(1) - positions.unsqueeze(2)).norm(dim=3)).exp()
    assert_close(exact_means(positions, values), kernel @ values / kernel.sum(dim=2, keepdim=True), 1e-12)
    assert torch.autograd.gradcheck(exact_means, inputs)


def mean_error(kernel, dimensions, spread, draws):
    """The relative Frobenius error of the means, for 1,000 normal points and four smooth, noisy channels."""
    errors = []
    for draw in range(draws):
        points = normal(1, 1000, dimensions, seed=draw)
        waves = normal(dimensions, 4, seed=draw) / math.sqrt(dimensions)
        positions, values = spread * points, (points @ waves).sin() + 0.3 * normal(1, 4, 1000, seed=draw).mT
        if kernel == "normal":
            exact = (-torch.cdist(positions, positions).square() / 2).softmax(dim=2) @ values
            found = lattice_means(global_means.SINGLE_DEVIATION * positions, values, "gaussian")
        else:
            exact, found = exact_means(positions, values), lattice_means(positions, values, kernel)
        errors.append(float((found - exact).norm() / exact.norm()))
    return np.mean(errors)


# Each row holds the errors of a float64 reference implementation at spreads of 0.5, 1, 3 and 10.
REFERENCE_ERRORS = [
    ("normal", 2, [0.16, 0.06, 0.02, 0.02]),
    ("normal", 4, [0.19, 0.10, 0.09, 0.02]),
    ("normal", 8, [0.26, 0.45, 0.01]),
    ("wide_taps", 4, [0.44, 0.31, 0.20, 0.03]),
    ("gaussian", 4, [0.64, 0.19, 0.15, 0.04]),
    ("mixture", 4, [0.17, 0.18, 0.07, 0.02]),
]


@pytest.mark.parametrize(("kernel", "dimensions", "errors"), REFERENCE_ERRORS)
def test_the_lattice_is_as_close_to_the_exact_filter_as_the_reference(kernel, dimensions, errors):
    """The reference's figures are rounded means of five other draws, which lay up to 0.025 from them."""
    for spread, error in zip([0.5, 1, 3, 10], errors, strict=False):
        assert mean_error(kernel, dimensions, spread, draws=5) < error + min(0.025, 0.005 + error / 10)


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e30])
def test_positions_that_fit_no_lattice_are_refused(value):
    with pytest.raises(FarhopError, match=r"Lower train\.lr"):
        lattice_means(torch.tensor([[[0, value]]]), torch.ones(1, 1, 1), "mixture")
