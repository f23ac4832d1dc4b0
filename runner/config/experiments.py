"""Overrides on an experiment. Hydra applies the experiment after the groups, so it could undo `model=` or `trick=`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from omegaconf import DictConfig, open_dict

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.deciding import STACKED, chosen_tricks
from farhop.runner.config.invocation import Invocation, compose

GROUPS = ("dataset", "split", "model", "objective", "optimizer", "scheduler")
# An experiment that has these, as a search's winner does, holds a whole section and not only changes to it.
NAMING_KEYS = ("_target_", "name", "kind")


def apply_group_overrides(config: DictConfig, invocation: Invocation, quiet: bool = False) -> None:
    """Makes each group that the command chooses take effect, in place."""
    # The group is optional, so Hydra would pass over a name that it lacks.
    name = invocation.choice("tuned") if "tuned" in invocation.typed else None
    if name is not None and name not in catalog.options("tuned", invocation.config_dirs):
        raise FarhopError(f"There is no tuned/{name}.yaml. farhop's own tuned settings are experiments: see task=list.")
    invocation.name_after_files(config)
    if not (groups := _changed_groups(invocation)):
        return
    with open_dict(config):
        for group in groups:
            fresh = _without_experiment(group, invocation)
            if group in STACKED:
                for name in chosen_tricks({group: config[group]}, group).keys() - fresh.keys():
                    del config[group][name]
            elif any(config[group].get(key) != fresh.get(key) for key in NAMING_KEYS):
                config[group] = fresh
                if not quiet:
                    say(f"{group}={invocation.choice(group)} replaces the experiment's {group}, with its settings.")


@contextmanager
def blaming_overrides(config: dict[str, Any], invocation: Invocation) -> Iterator[None]:
    """Where a setting of the experiment does not fit the group that the command chose, says so."""
    try:
        yield
    except FarhopError as error:
        for group in _changed_groups(invocation):
            left = sorted(config[group].keys() - _without_experiment(group, invocation).keys())
            if group not in STACKED and any(f"{group}.{key}" in str(error) for key in left):
                raise FarhopError(
                    f"{group}={invocation.choice(group)} does not fit experiment={invocation.choice('experiment')}. "
                    f"{error} Leave out one of the two, or add {shlex.join(f'~{group}.{key}' for key in left)}"
                ) from error
        raise


def _changed_groups(invocation: Invocation) -> list[str]:
    typed = [group for group in (*GROUPS, *STACKED) if group in invocation.typed]
    if not typed or not (experiment := invocation.choice("experiment")):
        return []
    _, alone = compose([f"experiment={experiment}"])
    # Hydra records only the last of a list of tricks.
    return [group for group in typed if group in STACKED or alone.choice(group) != invocation.choice(group)]


def _without_experiment(group: str, invocation: Invocation) -> dict[str, Any]:
    chosen = [f"{name}={invocation.choice(name)}" for name in GROUPS]
    typed = [word for word in invocation.overrides if key_of_override(word) in STACKED]
    # A key that only the experiment has is added, and one that it has lost is gone already.
    typed += [
        f"++{word.lstrip('+')}"
        for word in invocation.overrides
        if group not in STACKED and key_of_override(word).startswith(f"{group}.") and not word.startswith("~")
    ]
    return compose([*chosen, *typed])[0][group]
