"""Propagation with restarts, the step that label propagation and Correct & Smooth share."""

import torch
from torch import Tensor

from farhop.data.progress import Bar, progress
from farhop.data.propagation.propagator import Propagator
from farhop.data.tensors import as_tensor, new_matrix


def spread(
    propagator: Propagator,
    start: Tensor,
    alpha: float,
    rounds: int,
    clip: tuple[float, float] | None = None,
    fixed: Tensor | None = None,
    nodes: Tensor | None = None,
    wanted: Tensor | None = None,
) -> Tensor:
    """Repeat Z <- alpha T Z + (1 - alpha) Z_0, beginning at Z_0.

    Args:
        start: The rows of Z_0 that belong to `nodes`; the others are zero. Without `nodes`, all of Z_0.
        clip: Bounds applied after each round.
        fixed: Nodes whose rows are reset to Z_0 after each round.
        wanted: The nodes whose rows are returned, or None for all.
    """
    num_nodes, classes = propagator.graph.num_nodes, start.shape[1]
    num_wanted = num_nodes if wanted is None else len(wanted)
    blocks = propagator.column_blocks(classes, copies=3, held=4 * classes * num_wanted)
    sparse = propagator.hop

    def working_rows(ids: Tensor | None) -> Tensor:
        ids = torch.arange(num_nodes) if ids is None else ids
        return as_tensor(sparse.rows_of(ids.numpy())).to(sparse.device)

    def spread_block(block: slice, bar: Bar) -> Tensor:
        initial, z, spare = (new_matrix(num_nodes, block.stop - block.start, sparse.device) for _ in range(3))
        initial.zero_()[working_rows(nodes)] = start[:, block].to(sparse.device)
        z.copy_(initial)
        reset = None if fixed is None else working_rows(fixed)
        for _ in range(rounds):
            z, spare = sparse.step(z, out=spare).lerp_(initial, 1 - alpha), z
            if clip:
                z.clamp_(*clip)
            if reset is not None:
                z[reset] = initial[reset]
            bar.advance()
        return z[working_rows(wanted)]

    result = torch.empty(num_wanted, classes)
    with progress("Spreading labels", rounds * len(blocks)) as bar:
        for block in blocks:
            result[:, block] = spread_block(block, bar)
    return result
