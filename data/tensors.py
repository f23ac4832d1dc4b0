"""Moving between NumPy arrays and tensors without copying, and to a device without waiting."""

import warnings

import numpy as np
import torch
from torch import Tensor

CACHE_LINE = 64


def as_tensor(array: np.ndarray) -> Tensor:
    """Share an array's memory. Cached arrays are mapped read-only, and callers only read them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(np.asarray(array))


def new_matrix(rows: int, columns: int, device: str) -> Tensor:
    """An uninitialised float32 matrix. NumPy asks Linux for huge pages, which speeds up random reads."""
    if device == "cpu":
        memory = np.empty(rows * columns + CACHE_LINE // 4, np.float32)
        # A row that straddles cache lines costs an extra read from memory.
        start = -memory.ctypes.data % CACHE_LINE // 4
        return torch.from_numpy(memory[start : start + rows * columns]).view(rows, columns)
    return torch.empty(rows, columns, device=device)


def to_device(tensor: Tensor, device: str | torch.device) -> Tensor:
    """A copy from pinned memory lets the host go on without waiting for the card."""
    return tensor if str(device) == "cpu" else tensor.pin_memory().to(device, non_blocking=True)
