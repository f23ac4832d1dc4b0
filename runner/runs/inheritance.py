"""The settings of a teacher or a member. There is one rule, in which a later layer wins:

1. Its own model's defaults, with the user's `tuned` file for it.
2. Whatever was set for the outer run, apart from the settings of the model that the outer run trains itself.
3. Its own settings.

The data, split, transforms, metric, seed and machine are the outer run's, and a student's epochs cap its teacher's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from farhop.data.errors import FarhopError
from farhop.runner.config import catalog
from farhop.runner.config.deciding import OPTIMISATION_GROUPS, chosen_tricks, flattened
from farhop.runner.config.edge_use import EDGE_SETTINGS
from farhop.runner.config.errors import explain_config_error
from farhop.runner.config.invocation import compose
from farhop.runner.config.presets import Preset, words_of
from farhop.runner.runs.spec import Spec

GROUPS = ("trick", "tuned", "experiment", *OPTIMISATION_GROUPS)
OWN = ("model", "train", "features", "auto", "pretrained", "finetune", *GROUPS)
# Of a run that trains a model itself, these are still about the whole run.
ABOUT_THE_TASK = ("train.class_weight", "train.precision", "features.components", "auto.tries", "auto.halving")


def inner_spec(outer: Spec, preset: Preset, for_its_role: dict[str, Any]) -> Spec:
    """`for_its_role` is what a teacher or a member needs. It comes between the second layer and the third."""
    preset = preset.on_its_model(outer.invocation.config_dirs)
    if stray := [key for key in preset.settings if key == "model" or key.partition(".")[0] not in OWN]:
        raise FarhopError(
            f"{stray[0]} is the outer run's to set. After its model it takes trick=, and model.*, trick.*, train.* and "
            "features.* settings, each without spaces."
        )
    settings = _passed_on(outer) | for_its_role | preset.settings
    for group in OPTIMISATION_GROUPS if outer.is_ensemble else ():
        if group not in preset.settings and outer.config[group] != _usual_choice(group):
            settings = {group: outer.invocation.choice(group)} | flattened(outer.config[group], f"{group}.") | settings
    groups = {key: settings.pop(key) for key in GROUPS if key in settings}
    # The dataset's name selects the user's tuned file.
    chosen = [f"dataset={outer.invocation.choice('dataset')}", f"model={preset.base}", *words_of(groups)]
    shared = {key: section for key, section in outer.config.items() if key not in OWN}
    config, invocation = compose(chosen, shared | {"reference": None, "predictions": False, "report": {}} | settings)
    if unchosen := config["trick"].keys() - chosen_tricks(config).keys():
        raise FarhopError(f"trick.{min(unchosen)}.* needs trick={min(unchosen)}.")
    invocation.hydra.overrides.task.extend(words_of(settings))
    if outer.most_epochs and isinstance(config["train"]["epochs"], int):
        config["train"]["epochs"] = min(config["train"]["epochs"], outer.most_epochs)
    return replace(Spec.parse(config, invocation), most_epochs=outer.most_epochs)


@contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (FarhopError, HydraException, OmegaConfBaseException) as error:
        cause = error if isinstance(error, FarhopError) else explain_config_error(error)
        raise FarhopError(f"In {what}: {cause}") from error


def _passed_on(outer: Spec) -> dict[str, Any]:
    values, typed = flattened(outer.config), outer.invocation.typed
    given = {
        key: values[key] for key, usual in _usual_values().items() if key in typed or values.get(key, usual) != usual
    }
    if outer.is_ensemble:
        given |= {key: values[key] for key in map("model.{}".format, EDGE_SETTINGS) if key in values}
    else:
        given = {key: value for key, value in given.items() if key in ABOUT_THE_TASK}
    return given | {"tuned": None} if "~tuned" in outer.invocation.overrides else given


@cache
def _usual_choice(group: str) -> Any:
    name = next(each[group] for each in OmegaConf.load(catalog.BUILT_IN / "config.yaml").defaults if group in each)
    return OmegaConf.to_container(OmegaConf.load(catalog.BUILT_IN / group / f"{name}.yaml"))


@cache
def _usual_values() -> dict[str, Any]:
    config: Any = OmegaConf.to_container(OmegaConf.load(catalog.BUILT_IN / "config.yaml"))
    return flattened({section: config[section] for section in ("train", "features", "auto")})
