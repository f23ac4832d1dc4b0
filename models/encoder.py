"""A model that can be pre-trained: all its weights but the classifier's know nothing of the classes."""

from typing import Any

from torch import Tensor, nn


class Encoder(nn.Module):
    """`encode` gives a row for each node, for an objective to learn from."""

    inputs: Any
    _frozen = False

    @property
    def classifier_weights(self) -> set[str]:
        """Their names in the `state_dict`."""
        raise NotImplementedError

    @property
    def encoded_width(self) -> int:
        raise NotImplementedError

    def encode(self, graph: Any, features: Any) -> Tensor:
        raise NotImplementedError

    def encoder_state(self) -> dict[str, Tensor]:
        own = self.classifier_weights
        return {name: value for name, value in self.state_dict().items() if name not in own}

    def freeze_encoder(self) -> None:
        """Only the classifier learns from now on, and nothing is dropped out."""
        own, self._frozen = self.classifier_weights, True
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(name in own)
        self.eval()

    def train(self, mode: bool = True) -> "Encoder":
        return super().train(mode and not self._frozen)
