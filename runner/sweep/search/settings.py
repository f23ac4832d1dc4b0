"""The settings under hydra.sweeper, which a search and its jobs both read."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from farhop.runner.config.validation import AutoIsNone, Seed, StrictSettings


class SearchSettings(StrictSettings):
    """The settings under hydra.sweeper."""

    n_trials: PositiveInt
    n_jobs: PositiveInt
    seed: Seed
    ready_spaces: Annotated[bool | Literal["wide"] | None, AutoIsNone]
    params: dict[str, str]
    startup_trials: NonNegativeInt
    prune_every: PositiveInt | Literal["auto"] | None
    study_name: Annotated[str, Field(pattern=r"^\w[\w.+-]{0,199}$")] | None
    storage: str | None
