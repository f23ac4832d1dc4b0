"""The settings outside the dataset, model and trick groups, typed and checked. Their values are in conf/."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import psutil
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from farhop.data.cache import Cache
from farhop.data.errors import FarhopError
from farhop.data.scaling import Scaling
from farhop.data.workspace import Workspace

RULES = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
AUTO_MEMORY_SHARE = 0.8
GROUPS = ("task", "dataset", "model", "trick")

OneOrList = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
AutoIsNone = BeforeValidator(lambda value: None if value == "auto" else value)
_Folder = Annotated[
    Path, BeforeValidator(lambda value: Path(str(value)).expanduser() if isinstance(value, str | int) else value)
]
_OptionalFolder = Annotated[_Folder | None, BeforeValidator(lambda value: None if value == "" else value)]


class _Section(BaseModel):
    model_config = ConfigDict(**RULES, extra="forbid", frozen=True)


class TrainSettings(_Section):
    epochs: PositiveInt
    stage_epochs: Annotated[list[PositiveInt], OneOrList]
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    batch_size: Annotated[int, Field(ge=2)] | None
    patience: PositiveInt | None
    validate_every: PositiveInt
    pool: Literal["held_out", "all"]
    precision: Literal["float32", "bfloat16"]
    compile: bool

    def epochs_of(self, stage: int) -> int:
        planned = self.stage_epochs or [self.epochs]
        return min(self.epochs, planned[min(stage, len(planned) - 1)])


class FeatureSettings(_Section):
    scaling: Scaling
    dtype: Literal["float32", "float16"]


class WandbSettings(_Section):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    tags: Annotated[list[str], OneOrList]


class Settings(_Section):
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    runs: Annotated[int, Field(ge=1, le=100_000)]
    rerun: bool
    fail_fast: bool
    predictions: bool
    output: _Folder
    cache: _OptionalFolder
    mirror: _OptionalFolder
    max_download_gb: NonNegativeFloat
    memory_gb: Annotated[PositiveFloat | None, AutoIsNone]
    device: str
    deterministic: bool
    train: TrainSettings
    features: FeatureSettings
    wandb: WandbSettings

    @staticmethod
    def parse(config: dict[str, Any]) -> "Settings":
        try:
            return Settings(**{key: value for key, value in config.items() if key not in GROUPS})
        except ValidationError as error:
            raise invalid_setting(error, "") from error

    def workspace(self, device: str = "cpu") -> Workspace:
        auto_memory = AUTO_MEMORY_SHARE * psutil.virtual_memory().total
        return Workspace(
            cache=Cache(self.cache or platformdirs.user_cache_path("farhop")),
            memory=int(self.memory_gb * 2**30 if self.memory_gb else auto_memory),
            mirror=self.mirror,
            max_download=self.max_download_gb * 2**30,
            device=device,
            hop_dtype=self.features.dtype,
        )


def invalid_setting(error: ValidationError, path: str) -> FarhopError:
    first = error.errors()[0]
    key = ".".join(str(part) for part in (path, *first["loc"]) if isinstance(part, str) and part)
    if first["type"] == "extra_forbidden":
        return FarhopError(f"There is no setting {key}. Remove it; --cfg job lists the settings.")
    if first["type"] == "missing":
        return FarhopError(f"The setting {key} is missing. Add it with +{key}=<value>.")
    return FarhopError(f"{key}={first['input']} is not valid: {first['msg'].replace('Input', 'it', 1)}.")
