"""Pre-training on features with short rows, such as those that sum to 1.

An encoder's biases outgrow such features within a few steps, and every node then gets nearly the same embedding. So the
weights that read the features start larger and take larger steps, as if the features had been scaled up.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from farhop.runner.pretraining.corpus import Corpus

MEASURED_ROWS = 1024


def gain_for(corpus: Corpus, least_length: float | None) -> float:
    """What would give the features' rows this root mean square length. Longer rows are left alone."""
    rows = corpus.features[np.sort(corpus.train[:MEASURED_ROWS])].astype(np.float64)
    length = float(np.sqrt(np.square(rows).sum(axis=1).mean()))
    return max(1.0, least_length / length) if least_length and length else 1.0


def input_weights(model: nn.Module, wider: nn.Module) -> list[nn.Parameter]:
    """The matrices that read the features. They have another shape in the same model for `wider` features."""
    shapes = {name: value.shape for name, value in wider.named_parameters()}
    return [value for name, value in model.named_parameters() if value.ndim > 1 and value.shape != shapes[name]]


@torch.no_grad()
def amplified(module: nn.Module, weights: list[nn.Parameter], gain: float) -> list[dict[str, Any]]:
    """Scales the `weights`, and returns all the module's parameters in groups. `gain` multiplies a group's rate."""
    if gain == 1:
        return [{"params": list(module.parameters()), "gain": 1}]
    for each in weights:
        each.mul_(gain)
    others = [each for each in module.parameters() if not any(each is weight for weight in weights)]
    return [{"params": others, "gain": 1}, {"params": weights, "gain": gain}]
