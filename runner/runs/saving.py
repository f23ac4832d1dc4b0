"""What a run's folder records of its configuration and its outcome."""

import shutil
from dataclasses import asdict, replace
from typing import NamedTuple

import torch

from farhop.runner.config.deciding import flat_settings
from farhop.runner.process.distributed import World
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.without_edges import scores_without_edges
from farhop.runner.storage.fitted_inputs import FittedInputs
from farhop.runner.storage.predictions import write_predictions, write_scored_nodes
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import Checkpoint, RunFolder
from farhop.runner.training.outcome import Outcome


class Trained(NamedTuple):
    """The configuration that a run settled on, and its outcome.

    Args:
        fields: What its selection adds to result.json.
        members: The folders of an ensemble's members that have a weight, by their places.
    """

    configuration: Configuration
    outcome: Outcome
    fields: Result
    members: dict[int, RunFolder]


def describe(configuration: Configuration, seed: int) -> Result:
    """The fields of result.json that are known before training."""
    spec, setup, dataset = configuration.spec, configuration.setup, configuration.setup.dataset
    is_tuned = any(
        each.spec.invocation.is_tuned for each in (configuration, *configuration.member_configurations.values())
    )
    return {
        "task": "train",
        "dataset": spec.source.name,
        "model": spec.model.name,
        "tricks": spec.stack.names,
        "seed": seed,
        "configuration": configuration.name,
        "metric": setup.evaluator.metric.name,
        "higher_is_better": setup.evaluator.metric.higher_is_better,
        "parameters": configuration.parameters,
        "generated": dataset.generated,
        "split": {"train": len(dataset.train), "valid": len(dataset.valid), "test": len(dataset.test)},
        "protocol": {"split": setup.protocol.kind, "number": setup.number, "inductive": setup.protocol.inductive},
        "fixed_splits": len(dataset.fixed_splits),
        "multilabel": dataset.multilabel,
        "target_kind": dataset.target_kind,
        "data": dataset.key,
        "problem": configuration.problem.key,
        "setup": setup.key,
        "pretrained": spec.encoder and spec.encoder.summary,
        "device": configuration.device,
        "processes": World.current().size,
        "settings": flat_settings(spec.config),
        "tuned_over": spec.settings.report.tuned_over or (None if is_tuned else 1),
    }


def save(trained: Trained, folder: RunFolder) -> Result:
    """The model, and the tables that people read. Returns the other fields of result.json."""
    scores, setup = trained.outcome.scores, trained.configuration.setup
    figures = save_model(trained, folder, torch.float16)
    further = setup.evaluator.further_scores(trained.outcome.validated, scores, setup.evaluator.further)
    folder.write_diagnostics(setup.evaluator.diagnostics(scores))
    if trained.configuration.refits:  # The other nodes are the final model's.
        scores = scores.only(scores.nodes[setup.dataset.is_labelled(scores.nodes.numpy())])
    elif trained.configuration.spec.settings.predictions:
        write_predictions(folder.predictions, scores, setup.dataset)
    write_scored_nodes(folder.scored_nodes, scores, setup.dataset, setup.evaluator.positive)
    copy_members(trained.members, folder)
    is_users = trained.configuration.spec.source.is_users
    return figures | {
        "metrics": further,
        "without_edges": scores_without_edges(trained.configuration) if is_users else None,
    }


def copy_members(members: dict[int, RunFolder], folder: RunFolder) -> None:
    """So that the folder can be moved, and its inner runs deleted."""
    for place, member in members.items():
        shutil.copytree(member.path, folder.member(place).path, ignore=shutil.ignore_patterns(".*"))


def save_inputs(configuration: Configuration, checkpoint: Checkpoint, folder: RunFolder) -> None:
    """All that predicting needs."""
    folder.write_checkpoint(checkpoint)
    dataset, scaling = configuration.setup.encoded, configuration.spec.settings.features.scaling
    inputs = FittedInputs.of(dataset, configuration.problem_as_read, scaling, checkpoint.pseudo_labels)
    replace(inputs, basis=configuration.basis).write(folder.path)


def save_model(trained: Trained, folder: RunFolder, score_type: torch.dtype = torch.float32) -> Result:
    configuration, outcome, evaluator = trained.configuration, trained.outcome, trained.configuration.setup.evaluator
    folder.write_scores(outcome.scores, score_type)
    save_inputs(configuration, outcome.checkpoint, folder)
    if outcome.out_of_fold:
        folder.write_scores(outcome.out_of_fold, torch.float32, folder.out_of_fold)
    return {
        "valid": outcome.valid,
        "test": outcome.test,
        "test_jackknife": evaluator.jackknife("test", outcome.scores),
        "constant": evaluator.constant(outcome.scores.targets),
        "rare": evaluator.on_rare_classes(outcome.validated, outcome.scores),
        "decision": outcome.decision and asdict(outcome.decision),
        "stages": outcome.stages,
        "kept_stage": outcome.kept_stage,
        "costs": outcome.costs,
        "folds": [],
        "not_applied": [configuration.spec.stack.names[index] for index in outcome.not_applied],
        "choice": None,
        "parameters": configuration.parameters,
    } | trained.fields
