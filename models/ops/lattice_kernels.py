"""The lattice filter on the CPU, with a hash table in place of the sort. lattice.py explains the geometry.

Threads take whole heads, so no result depends on their number. Vertex 0 stands for every absent one and stays zero.

Shapes:
    elevated, vertices, ranks and weights (H, N, m); neighbours (H, m, vertices, 2 * reach); values (H, N, C)
"""

import numba
import numpy as np
from numpy import uint64

from farhop.data.compiling import cached_njit
from farhop.models.ops.prefetch import prefetch

Array = np.ndarray

# A large lattice outgrows the processor's cache, so each loop asks for what it will read this many steps later.
LOOKAHEAD = 8

kernel = cached_njit(parallel=True, nogil=True, error_model="numpy")
part = cached_njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@kernel
def build(
    elevated: Array,
    graph_ids: Array,
    factors: Array,
    vertices: Array,
    ranks: Array,
    weights: Array,
    neighbours: Array,
    sizes: Array,
) -> None:
    for head in numba.prange(len(elevated)):
        point_codes = _locate(elevated[head], graph_ids, factors, ranks[head], weights[head])
        sizes[head] = _connect(point_codes, factors, vertices[head], neighbours[head])


@kernel
def forward(
    vertices: Array,
    weights: Array,
    neighbours: Array,
    sizes: Array,
    taps: Array,
    values: Array,
    grid: Array,
    spare: Array,
    out: Array,
) -> None:
    for head in numba.prange(len(values)):
        blurred, scratch = grid[head, : sizes[head]], spare[head, : sizes[head]]
        splat_and_blur(vertices[head], weights[head], neighbours[head], taps, values[head], scratch, blurred)
        slice_out(vertices[head], weights[head], blurred, out[head])


@cached_njit(nogil=True, error_model="numpy")
def _locate(elevated: Array, graph_ids: Array, factors: Array, ranks: Array, weights: Array) -> Array:
    """Fills in ranks and weights. Returns the codes of each point's vertices."""
    m = elevated.shape[1]
    codes, all_ones = np.empty(elevated.shape, uint64), factors[:m].sum()
    rounded, rest = np.empty(m, np.int64), np.empty(m)
    ascending, ascending_factors = np.empty(m), np.empty(m, uint64)
    for point in range(len(elevated)):
        excess, code = 0, uint64(graph_ids[point]) * factors[m]
        for c in range(m):
            rounded[c] = np.int64(np.floor(elevated[point, c] / m + 0.5))
            rest[c] = elevated[point, c] - m * rounded[c]
            excess += rounded[c]
        for c in range(m):
            rank = excess
            for other in range(m):
                rank += (rest[other] > rest[c]) | ((rest[other] == rest[c]) & (other < c))
            wraps = (rank >= m) - (rank < 0)
            ranks[point, c] = rank = rank - m * wraps
            ascending[m - 1 - rank], ascending_factors[m - 1 - rank] = rest[c] / m + wraps, factors[c]
            code += uint64(m * (rounded[c] - wraps)) * factors[c]
        codes[point, 0], weights[point, 0] = code, 1 - (ascending[m - 1] - ascending[0])
        for k in range(1, m):
            code += all_ones - uint64(m) * ascending_factors[k - 1]
            codes[point, k], weights[point, k] = code, ascending[k] - ascending[k - 1]
    return codes


@numba.njit(inline="always")
def _first_slot(table: Array, code: uint64) -> uint64:
    return ((code ^ (code >> uint64(29))) * uint64(0x9E3779B97F4A7C15) >> uint64(32)) & uint64(len(table) - 1)


@numba.njit(inline="always")
def _slot(table: Array, codes: Array, code: uint64) -> uint64:
    """Where the table holds that code's vertex, or else the empty place where it would go."""
    last, slot = uint64(len(table) - 1), _first_slot(table, code)
    while table[slot] and codes[table[slot]] != code:
        slot = (slot + uint64(1)) & last
    return slot


@part
def _connect(point_codes: Array, factors: Array, vertices: Array, neighbours: Array) -> int:
    """Numbers the vertices and finds their neighbours. Returns their count, with vertex 0."""
    points, m = point_codes.shape
    table = np.zeros(1 << int(np.log2(points * m) + 3), np.uint32)
    codes, size = np.empty(points * m + 1, uint64), 1
    for point in range(points):
        for k in range(m):
            prefetch(table, _first_slot(table, point_codes[min(point + LOOKAHEAD, points - 1), k]))
            slot = _slot(table, codes, point_codes[point, k])
            if not table[slot]:
                table[slot], codes[size] = size, point_codes[point, k]
                size += 1
            vertices[point, k] = table[slot]
    for direction in range(m):
        for tap in range(neighbours.shape[2] // 2):
            step = uint64(tap + 1) * (uint64(m) * factors[direction] - factors[:m].sum())
            for vertex in range(1, size):
                prefetch(table, _first_slot(table, codes[min(vertex + m * LOOKAHEAD, size - 1)] + step))
                prefetch(codes, table[_first_slot(table, codes[min(vertex + 2 * LOOKAHEAD, size - 1)] + step)])
                other = table[_slot(table, codes, codes[vertex] + step)]
                if other:
                    neighbours[direction, vertex, 2 * tap], neighbours[direction, other, 2 * tap + 1] = other, vertex
    return size


@part
def splat_and_blur(
    vertices: Array, weights: Array, neighbours: Array, taps: Array, values: Array, scratch: Array, out: Array
) -> None:
    m, channels = vertices.shape[1], values.shape[1]
    # The passes alternate between two arrays, and the last must write to `out`.
    grid, spare = (scratch, out) if m % 2 else (out, scratch)
    grid[:], spare[0] = 0, 0
    for point in range(len(values)):
        for k in range(m):
            prefetch(grid, vertices[min(point + LOOKAHEAD, len(values) - 1), k])
            vertex, weight = uint64(vertices[point, k]), weights[point, k]
            for channel in range(channels):
                grid[vertex, channel] += weight * values[point, channel]
    for direction in range(m):
        for tap in range(1, len(taps)):
            so_far, kept, weight = (grid, taps[0], taps[1]) if tap == 1 else (spare, taps.dtype.type(1), taps[tap])
            for row in range(1, len(grid)):
                at, later = uint64(row), min(row + 2 * LOOKAHEAD, len(grid) - 1)
                prefetch(grid, neighbours[direction, later, 2 * tap - 2])
                prefetch(grid, neighbours[direction, later, 2 * tap - 1])
                ahead, behind = (
                    uint64(neighbours[direction, at, 2 * tap - 2]),
                    uint64(neighbours[direction, at, 2 * tap - 1]),
                )
                for channel in range(channels):
                    spare[at, channel] = kept * so_far[at, channel] + weight * (
                        grid[ahead, channel] + grid[behind, channel]
                    )
        grid, spare = spare, grid


@part
def slice_out(vertices: Array, weights: Array, grid: Array, out: Array) -> None:
    out[:] = 0
    for point in range(len(out)):
        for k in range(vertices.shape[1]):
            prefetch(grid, vertices[min(point + LOOKAHEAD, len(out) - 1), k])
            vertex, weight = uint64(vertices[point, k]), weights[point, k]
            for channel in range(out.shape[1]):
                out[point, channel] += weight * grid[vertex, channel]
