"""Matrices of one shape, from which a batch takes the same rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from farhop.data.tensors import as_tensor, to_device

# The rest of the card is left for the model.
RESIDENT_SHARE = 0.5


class RowStore:
    """Matrices to gather rows from.

    On a GPU the matrices move to the card if they fit. Otherwise each batch is gathered into pinned memory
    and copied on a stream of its own, so that it travels while the card computes the step before."""

    def __init__(self, matrices: Sequence[np.ndarray], device: str) -> None:
        self._device = device
        self._matrices = [as_tensor(matrix) for matrix in matrices]
        self._copies = None
        if device != "cpu":
            distinct = {id(matrix): matrix for matrix in matrices}
            if sum(matrix.nbytes for matrix in distinct.values()) < RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]:
                on_card = {key: as_tensor(matrix).to(device) for key, matrix in distinct.items()}
                self._matrices = [on_card[id(matrix)] for matrix in matrices]
            else:
                self._copies = torch.cuda.Stream(device)

    def gather(self, rows: Tensor) -> Tensor:
        """Shape (matrices, len(rows), columns), in float32 on the device."""
        first = self._matrices[0]
        shape = (len(self._matrices), len(rows), first.shape[1])
        batch = torch.empty(shape, dtype=first.dtype, device=first.device, pin_memory=self._copies is not None)
        rows = to_device(rows, first.device)
        for matrix, out in zip(self._matrices, batch, strict=True):
            torch.index_select(matrix, 0, rows, out=out)
        if self._copies is not None:
            computing = torch.cuda.current_stream(self._device)
            with torch.cuda.stream(self._copies):
                batch = batch.to(self._device, non_blocking=True)
            computing.wait_stream(self._copies)
            batch.record_stream(computing)
        return batch.float()
