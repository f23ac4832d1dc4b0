"""Where data may be kept, and how much memory preparing it may take."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from farhop.data.cache import Cache
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError, size_text

# The rest of the budget is left to Python, its libraries and the pieces in flight.
BLOCK_SHARE = 0.6


@dataclass(frozen=True)
class Workspace:
    """The cache, the mirror, the memory budget and the device that loading and propagation use.

    Args:
        preflight: Called by a loader before slow work, so that a job that cannot fit is refused first. It gets the
            dataset with placeholders for its large arrays, and the disk space that loading will take.
        text_device: Where `dataset.text_model` runs.
        hides_nodes: False if no split will, so that a loader need not keep its tables to encode them again.
    """

    cache: Cache
    memory: int
    mirror: Path | None = None
    max_download: float = float("inf")
    device: str = "cpu"
    hop_dtype: str = "float32"
    preflight: Callable[[Dataset, int], None] | None = None
    text_device: str = "auto"
    hides_nodes: bool = True

    @property
    def block_memory(self) -> int:
        """The bytes that one step of preparation may hold at once."""
        return int(self.memory * BLOCK_SHARE)

    def require_memory(self, size: float, purpose: str, remedy: str = "") -> None:
        if size > self.memory:
            or_else = f", or {remedy}" if remedy else ""
            raise FarhopError(
                f"{purpose} needs about {size_text(size)} of memory, and the budget is "
                f"{size_text(self.memory)}. Raise memory_gb{or_else}."
            )
