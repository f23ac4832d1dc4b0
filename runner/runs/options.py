"""What a run chooses on validation: among its model's candidates, and what its data adds. See docs/models.md."""

from collections.abc import Sequence

from torch import nn

from farhop.data.dataset import Dataset
from farhop.models.directions import can_keep_directions_apart
from farhop.runner.config import catalog
from farhop.runner.config.candidates import Values, candidates_of, first_tries
from farhop.runner.runs.setup import Setup
from farhop.runner.runs.spec import Spec
from farhop.runner.training.learner import is_boosted

# The options of one choice, by name. The first is in force while the earlier choices are made.
Options = dict[str, Values]


def options_for(spec: Spec, model: nn.Module, setup: Setup) -> list[Options]:
    if spec.is_ensemble:  # Its members choose for themselves.
        return []
    dataset = setup.loaded
    of_the_data = [_directions(spec, model, dataset), _weights(spec, dataset), _input_dropout(spec, dataset)]
    of_the_data.append(_class_weights(spec, model, setup))
    return [options for options in (_candidates(spec, setup), *of_the_data) if options]


def values_of(choices: Sequence[Options], names: Sequence[str]) -> Values:
    values: Values = {}
    for options, name in zip(choices, names, strict=True):
        values |= {section: values.get(section, {}) | each for section, each in options[name].items()}
    return values


def _is_auto(spec: Spec, key: str) -> bool:
    return spec.config["model"].get(key) == "auto" and not spec.model.takes(key)


def _is_default(spec: Spec, section: str, key: str) -> bool:
    if not (path := catalog.options("model", spec.invocation.config_dirs).get(spec.model.name)):
        return False
    default = catalog.content_of(path).get(section, {}).get(key)
    return spec.config[section].get(key) == default and f"{section}.{key}" not in spec.invocation.typed


def _candidates(spec: Spec, setup: Setup) -> Options:
    """Under cross-validation, `auto.scarce_labels` comes first. It may change any setting that is at its default."""
    candidates = candidates_of(spec.config)
    if not (candidates and setup.folds and (scarce := spec.config["auto"].get("scarce_labels"))):
        return candidates
    changes = {
        section: {key: value for key, value in each.items() if _is_default(spec, section, key)}
        for section, each in scarce.items()
    }
    values = values_of([candidates, {"": changes}], [next(iter(candidates)), ""])
    return first_tries({"scarce_labels": values} | candidates, spec.config)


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


def _class_weights(spec: Spec, model: nn.Module, setup: Setup) -> Options:
    is_trained = is_boosted(model) or any(parameter.numel() for parameter in model.parameters())
    # Macro-F1 counts the least common of several labels as much as the others, which the plain loss does not.
    may_help = setup.evaluator.has_rare_classes or (
        setup.loaded.multilabel and setup.evaluator.metric.name == "macro_f1"
    )
    if not (may_help and is_trained and spec.config["train"].get("class_weight") == "auto"):
        return {}
    return {"unweighted": {"train": {"class_weight": "none"}}, "balanced": {"train": {"class_weight": "balanced"}}}


def _input_dropout(spec: Spec, dataset: Dataset) -> Options:
    """It shrinks a regression's predictions. The models' defaults were made for classes, so they are tried without."""
    has_rate = dataset.target_kind == "number" and spec.config["model"].get("input_dropout")
    if not (has_rate and spec.model.built_in and _is_default(spec, "model", "input_dropout")):
        return {}
    return {"no_input_dropout": {"model": {"input_dropout": 0.0}}, "input_dropout": {}}
