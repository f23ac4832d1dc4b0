"""The learning-rate schedules that torch lacks. Each advances with every step of pre-training, or every epoch."""

import math

import numpy as np
from pydantic import NonNegativeInt
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from farhop.models.settings import Share


def constant() -> None:
    return None


def cosine(
    optimizer: Optimizer, epochs: int, steps_per_epoch: int, warmup: NonNegativeInt, final_share: Share
) -> LambdaLR:
    """Rises linearly over `warmup` epochs, and falls along half a cosine to `final_share` of the peak."""
    rise, steps = min(warmup, epochs // 2) * steps_per_epoch, epochs * steps_per_epoch

    def share(step: int) -> float:
        fall = (1 + math.cos(math.pi * (step - rise) / (steps - rise))) / 2
        return (step + 1) / rise if step < rise else final_share + (1 - final_share) * fall

    return LambdaLR(optimizer, share)


def triangle(
    optimizer: Optimizer, epochs: int, steps_per_epoch: int, peak_at: Share, first_share: Share, final_share: Share
) -> LambdaLR:
    """Two straight lines, which meet at the share `peak_at` of the run."""
    corners = (0, peak_at, 1), (first_share, 1, final_share)
    return LambdaLR(optimizer, lambda step: float(np.interp(step / steps_per_epoch / epochs, *corners)))
