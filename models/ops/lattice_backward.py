"""The backward pass of the lattice filter on the CPU. lattice.py gives the formula, and lattice_kernels.py the shapes.

For the positions' gradient, a vertex holds m blocks of channels: what was sent to it, and then that times each
coordinate z_c = (y_c - y_last) / m of the sender. Coordinates count from the vertex itself, so float32 serves wherever
the points lie. A step along direction c adds 1 to z_c, and one along the last takes 1 from all.
"""

import numba
import numpy as np
from numpy import uint64

from farhop.models.ops.lattice_kernels import LOOKAHEAD, Array, kernel, part, slice_out, splat_and_blur
from farhop.models.ops.prefetch import prefetch

FLOATS_IN_A_CACHE_LINE = 16


@kernel
def backward(
    vertices: Array,
    weights: Array,
    neighbours: Array,
    sizes: Array,
    taps: Array,
    ranks: Array,
    narrow: Array,
    wide: Array,
    values: Array,
    grad: Array,
    to_elevated: Array,
    to_values: Array,
) -> None:
    for head in numba.prange(len(values)):
        # On a sparse lattice the passes do not commute, so the transpose runs them backwards.
        back, scratch = narrow[head, 0, : sizes[head]], narrow[head, 1, : sizes[head]]
        splat_and_blur(vertices[head], weights[head], neighbours[head, ::-1], taps, grad[head], scratch, back)
        slice_out(vertices[head], weights[head], back, to_values[head])

        points, ids, links = _without_lone_points(vertices[head], neighbours[head], sizes[head])
        grid, spare = wide[head, 0, : links.shape[1]], wide[head, 1, : links.shape[1]]
        for backwards in (False, True):
            sent, probe = (grad[head], values[head]) if backwards else (values[head], grad[head])
            _splat_moments(points, ids, weights[head], ranks[head], sent, grid)
            _blur_moments(links, taps, backwards, grid, spare)
            _pull(points, ids, weights[head], ranks[head], probe, spare if len(links) % 2 else grid, to_elevated[head])


@part
def _without_lone_points(vertices: Array, neighbours: Array, size: int) -> tuple[Array, Array, Array]:
    """The points that exchange anything with another, their vertices numbered anew, and those vertices' neighbours.

    The others have no gradient, and on a fine lattice they are nearly all.
    """
    m, sides = vertices.shape[1], neighbours.shape[2]
    owner, has_company = np.full(size, -1, np.int32), np.zeros(len(vertices), np.bool_)
    for point in range(len(vertices)):
        for k in range(m):
            earlier = owner[vertices[point, k]]
            if earlier >= 0:
                has_company[point], has_company[earlier] = True, True
            owner[vertices[point, k]] = point
    for direction in range(m):
        for vertex in range(1, size):
            for side in range(sides):
                other = neighbours[direction, vertex, side]
                if other and owner[other] != owner[vertex]:
                    has_company[owner[vertex]] = True
    kept = np.concatenate((np.zeros(1, np.int64), np.flatnonzero(has_company[owner[1:]]) + 1))
    number, points = np.zeros(size, np.int32), np.flatnonzero(has_company)
    number[kept] = np.arange(len(kept))
    ids, links = np.empty((len(points), m), np.int32), np.empty((m, len(kept), sides), np.int32)
    for k in range(m):
        for row in range(len(points)):
            ids[row, k] = number[vertices[points[row], k]]
        for row in range(len(kept)):
            for side in range(sides):
                links[k, row, side] = number[neighbours[k, kept[row], side]]
    return points, ids, links


@numba.njit(inline="always")
def _prefetch_row(flat: Array, width: int, row: int) -> None:
    for column in range(0, width, FLOATS_IN_A_CACHE_LINE):
        prefetch(flat, row * width + column)


@numba.njit(inline="always")
def _from_first_vertex(ranks: Array, point: int, k: int, c: int) -> np.int64:
    """z_c of a point's vertex k, less that of its vertex 0."""
    m = ranks.shape[1]
    return np.int64(ranks[point, m - 1] >= m - k) - np.int64(ranks[point, c] >= m - k)


@numba.njit(inline="always")
def _place(weights: Array, ranks: Array, point: int, c: int) -> float:
    """z_c of a point, less that of its vertex 0."""
    place = 0.0
    for k in range(1, weights.shape[1]):
        place += weights[point, k] * _from_first_vertex(ranks, point, k, c)
    return place


@part
def _splat_moments(points: Array, ids: Array, weights: Array, ranks: Array, sent: Array, grid: Array) -> None:
    m, channels, real = ids.shape[1], uint64(sent.shape[1]), sent.dtype.type
    grid[:], flat, moments = 0, grid.reshape(-1), np.empty(grid.shape[1], sent.dtype)
    for row, point in enumerate(points):
        for block in range(m):
            start, factor = uint64(block) * channels, real(_place(weights, ranks, point, block - 1) if block else 1)
            for channel in range(channels):
                moments[start + channel] = factor * sent[point, channel]
        for k in range(m):
            _prefetch_row(flat, grid.shape[1], ids[min(row + LOOKAHEAD, len(ids) - 1), k])
            for c in range(m - 1 if k else 0):
                step = _from_first_vertex(ranks, point, k, c) - _from_first_vertex(ranks, point, k - 1, c)
                if step:
                    start = uint64(c + 1) * channels
                    for channel in range(channels):
                        moments[start + channel] -= real(step) * moments[channel]
            vertex, weight = uint64(ids[row, k]), weights[point, k]
            for column in range(len(moments)):
                grid[vertex, column] += weight * moments[column]


@part
def _blur_moments(links: Array, taps: Array, backwards: bool, grid: Array, spare: Array) -> None:
    """The passes alternate between the two arrays."""
    m, channels = len(links), uint64(grid.shape[1] // len(links))
    for turn in range(m):
        direction, flat = m - 1 - turn if backwards else turn, grid.reshape(-1)
        first, last, sign = (direction, direction + 1, 1) if direction < m - 1 else (0, m - 1, -1)
        for row in range(1, len(grid)):
            vertex, later = uint64(row), min(row + LOOKAHEAD, len(grid) - 1)
            _prefetch_row(flat, grid.shape[1], links[direction, later, 0])
            _prefetch_row(flat, grid.shape[1], links[direction, later, 1])
            for column in range(grid.shape[1]):
                spare[vertex, column] = taps[0] * grid[vertex, column]
            for side in range(links.shape[2]):
                other = uint64(links[direction, vertex, side])
                if other:
                    distance = side // 2 + 1
                    tap, steps = taps[distance], taps.dtype.type(sign * (-distance if side % 2 else distance))
                    for column in range(grid.shape[1]):
                        spare[vertex, column] += tap * grid[other, column]
                    for c in range(first, last):
                        start = uint64(c + 1) * channels
                        for channel in range(channels):
                            spare[vertex, start + channel] += tap * steps * grid[other, channel]
        grid, spare = spare, grid


@part
def _pull(points: Array, ids: Array, weights: Array, ranks: Array, probe: Array, grid: Array, out: Array) -> None:
    """Adds sum_j K_ij (probe_i . sent_j) (y_j - y_i) to out[i]."""
    m, channels, real = ids.shape[1], uint64(probe.shape[1]), probe.dtype.type
    flat, moments, received = grid.reshape(-1), np.empty(grid.shape[1], probe.dtype), np.empty(m, probe.dtype)
    for row, point in enumerate(points):
        moments[:] = 0
        for k in range(m):
            _prefetch_row(flat, grid.shape[1], ids[min(row + LOOKAHEAD, len(ids) - 1), k])
            vertex, weight, total = uint64(ids[row, k]), weights[point, k], real(0)
            for column in range(len(moments)):
                moments[column] += weight * grid[vertex, column]
            for channel in range(channels):
                total += probe[point, channel] * grid[vertex, channel]
            received[k] = weight * total
        for c in range(m - 1):
            start, total, place = uint64(c + 1) * channels, real(0), _place(weights, ranks, point, c)
            for channel in range(channels):
                total += probe[point, channel] * moments[start + channel]
            along = np.float64(total)
            for k in range(m):
                along += received[k] * (_from_first_vertex(ranks, point, k, c) - place)
            out[point, c] += m * along
            for other in range(m):
                out[point, other] -= along
