"""The `optimizer` and `scheduler` groups, checked."""

from dataclasses import dataclass
from typing import Any

from farhop.data.errors import FarhopError
from farhop.runner.config.components import Component

# torch's schedulers have several names for the run's length.
LENGTHS = ("epochs", "T_max", "total_steps")
SPARING = "spare_norms_and_biases"


@dataclass(frozen=True)
class Optimisation:
    """Hydra's `_partial_` is accepted, since both are always called with further arguments."""

    optimizer: Component
    scheduler: Component
    spares_norms_and_biases: bool

    @staticmethod
    def of(config: dict[str, Any]) -> "Optimisation":
        section = config["optimizer"]
        for key in {"lr", "weight_decay"} & set(section):
            raise FarhopError(f"Remove optimizer.{key}, and set train.{key} or pretrain.{key}, which it is given.")
        if not isinstance(spares := section.get(SPARING, False), bool):
            raise FarhopError(f"optimizer.{SPARING} is true or false, not {spares}.")
        optimizer = Component(section, "optimizer", ("params", "lr", "weight_decay"), ("_partial_", SPARING))
        scheduler = Component(
            config["scheduler"], "scheduler", ("optimizer", "steps_per_epoch", *LENGTHS), ("_partial_",)
        )
        return Optimisation(optimizer, scheduler, spares)

    @property
    def components(self) -> list[Component]:
        return [self.optimizer, self.scheduler]

    @property
    def is_plain_adam(self) -> bool:
        is_adam = self.optimizer.target_name == "torch.optim.Adam" and self.optimizer.arguments.keys() <= {
            "betas",
            "eps",
        }
        return is_adam and self.scheduler.built_in and self.scheduler.name == "none"

    @property
    def plans_ahead(self) -> bool:
        """The rate depends on the number of epochs, so a run cannot be shortened on the way."""
        return any(map(self.scheduler.takes, LENGTHS))
