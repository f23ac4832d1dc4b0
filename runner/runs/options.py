"""What a run chooses on validation: among its model's candidates, and what its data adds. See docs/models.md."""

from collections.abc import Sequence

import yaml
from torch import nn

from farhop.data.dataset import Dataset
from farhop.models.directions import can_keep_directions_apart
from farhop.runner.config import catalog
from farhop.runner.config.candidates import Values, candidates_of
from farhop.runner.runs.spec import Spec
from farhop.runner.training.learner import is_boosted

# The options of one choice, by name. The first is in force while the earlier choices are made.
Options = dict[str, Values]


def options_for(spec: Spec, model: nn.Module, dataset: Dataset) -> list[Options]:
    if spec.is_ensemble:  # Its members choose for themselves.
        return []
    of_the_data = _directions(spec, model, dataset), _weights(spec, dataset), _input_dropout(spec, dataset)
    return [options for options in (candidates_of(spec.config), *of_the_data) if options]


def values_of(choices: Sequence[Options], names: Sequence[str]) -> Values:
    values: Values = {}
    for options, name in zip(choices, names, strict=True):
        values |= {section: values.get(section, {}) | each for section, each in options[name].items()}
    return values


def _is_auto(spec: Spec, key: str) -> bool:
    return spec.config["model"].get(key) == "auto" and not spec.model.takes(key)


def _directions(spec: Spec, model: nn.Module, dataset: Dataset) -> Options:
    if not (dataset.direction_matters and _is_auto(spec, "direction") and dataset.graph.has_one_way_edges):
        return {}
    if spec.encoder or getattr(model.inputs, "limit", False):
        return {}
    ways = ["both"] if can_keep_directions_apart(model) else []
    if not is_boosted(model):  # Trees pick among the directions' columns by themselves.
        ways += ["undirected", "in", "out"]
    return {way: {"model": {"direction": way}} for way in ways}


def _weights(spec: Spec, dataset: Dataset) -> Options:
    if dataset.graph.weights is None or not _is_auto(spec, "edge_weights"):
        return {}
    names = {"log": "log_weights", "raw": "raw_weights", "none": "no_weights"}
    return {name: {"model": {"edge_weights": how}} for how, name in names.items()}


def _input_dropout(spec: Spec, dataset: Dataset) -> Options:
    """It shrinks a regression's predictions. The models' defaults were made for classes, so they are tried without."""
    if dataset.target_kind != "number" or not (path := catalog.options("model").get(spec.model.name)):
        return {}
    rate, default = (
        config["model"].get("input_dropout") for config in (spec.config, yaml.safe_load(path.read_bytes()))
    )
    if not rate or rate != default or "model.input_dropout" in spec.invocation.typed:
        return {}
    return {"no_input_dropout": {"model": {"input_dropout": 0.0}}, "input_dropout": {}}
