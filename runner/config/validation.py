"""The pieces that typed settings are made of, and the message for a value that does not fit."""

from typing import Annotated, Any, TypeVar

from omegaconf import DictConfig, ListConfig, OmegaConf
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from farhop.data.errors import FarhopError

RULES = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

OneOrList = BeforeValidator(lambda value: value if isinstance(value, list | ListConfig) else [value])
AutoIsNone = BeforeValidator(lambda value: None if value == "auto" else value)
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class StrictSettings(BaseModel):
    """A checked group of settings. conf/ has the values. A default here serves the stored configs that lack it."""

    model_config = ConfigDict(**RULES, extra="forbid", frozen=True)


S = TypeVar("S", bound=StrictSettings)


def checked(kind: type[S], values: Any, path: str) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise invalid_setting(error, path) from error


def plugin_settings(kind: type[S], hydra: DictConfig, group: str) -> S:
    """Of the `launcher` or the `sweeper`."""
    section: Any = OmegaConf.to_container(hydra[group], resolve=True)
    return checked(kind, {key: value for key, value in section.items() if key != "_target_"}, f"hydra.{group}")


def invalid_setting(error: ValidationError, path: str) -> FarhopError:
    first = error.errors()[0]
    location = [part for part in (path, *first["loc"]) if isinstance(part, str) and part]
    # pydantic puts the kind of split between `split` and the setting.
    key = ".".join(location[:1] + location[2:] if location[0] == "split" else location)
    if first["type"] == "extra_forbidden":
        return FarhopError(f"There is no setting {key}. Remove it; --cfg job lists the settings.")
    if first["type"] == "missing":
        return FarhopError(f"The setting {key} is missing. Add it with +{key}=<value>.")
    reason = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    return FarhopError(f"{key}={first['input']} is not valid: {reason}.")
