"""`predictions=true` for a run with a final model, or one that has finished without them. Nothing is trained."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.runner.inference.applied_run import AppliedRun, answers
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.predictions import write_predictions, write_scored_nodes
from farhop.runner.storage.run_folder import RunFolder


def add_predictions(folder: RunFolder, configuration: Configuration) -> None:
    spec, setup = configuration.spec, configuration.setup
    with folder.lock():
        if folder.predictions.exists():
            return
        run = TrainedRun(folder.path, spec.config | {"refit": configuration.refits}, spec.invocation)
        # The run has this command's name, so it has this dataset and this code, wherever their files lay then.
        own: dict[str, Any] = {"dataset": spec.config["dataset"], "predict": {}, "allow_changed_code": True}

        def applied_of(each: TrainedRun) -> AppliedRun:
            is_encoded = each is run or (each.inputs and each.inputs.data == setup.encoded.key)
            return AppliedRun(each, Spec.parse(each.config | own), setup.encoded if is_encoded else setup.loaded)

        scores = applied_of(run).scores()
        stored = folder.read_scores(scores.targets)
        covers_all = len(stored.nodes) == len(scores.nodes)
        if not run.repeats(scores):
            # As after a user's trick whose post-processing draws on its training.
            if not covers_all:
                raise FarhopError(f"The model in {folder.path} does not repeat its predictions. Add rerun=true.")
            scores = stored
        else:
            if not covers_all:
                folder.write_scores(scores)
            scores = answers(run, applied_of, scores)[1] if run.final else scores
        write_scored_nodes(folder.scored_nodes, scores, setup.dataset, setup.evaluator.positive)
        write_predictions(folder.predictions, scores, setup.dataset)
