"""What a run chooses on validation because of its data. docs/models.md explains the choice."""

import yaml

from farhop.data.dataset import Dataset
from farhop.models.directions import can_keep_directions_apart
from farhop.runner.config import catalog
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.candidates import PLAIN, Values
from farhop.runner.recipes.spec import Spec
from farhop.runner.training.learner import is_boosted

# The options for one setting, by name. The first is in force while the earlier settings are chosen.
Options = dict[str, Values]


def choices_for(spec: Spec, dataset: Dataset) -> list[Options]:
    return [options for find in (_directions, _weights, _input_dropout) if (options := find(spec, dataset))]


def _is_auto(spec: Spec, key: str) -> bool:
    return spec.config["model"].get(key) == "auto" and not spec.model.takes(key)


def _directions(spec: Spec, dataset: Dataset) -> Options:
    if not (dataset.direction_matters and _is_auto(spec, "direction") and dataset.graph.has_one_way_edges):
        return {}
    if spec.encoder or (spec.needs_features and dataset.features is None):
        return {}
    if getattr(getattr(model := spec.meta_model(dataset, dataset.num_classes), "inputs", None), "limit", False):
        return {}
    # Trees pick among the directions' columns by themselves.
    ways = ["both"] * can_keep_directions_apart(model) + ["undirected", "in", "out"] * (not is_boosted(model))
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
    written, rate = yaml.safe_load(path.read_bytes()), spec.config["model"].get("input_dropout")
    plain = written.get("auto", {}).get("candidates", {}).get(PLAIN) or {}
    defaults = [each.get("model", {}).get("input_dropout") for each in (written, plain)]
    is_typed = "model.input_dropout" in map(key_of_override, spec.invocation.overrides)
    if is_typed or not rate or rate not in defaults:
        return {}
    return {"no_input_dropout": {"model": {"input_dropout": 0.0}}, "input_dropout": {}}
