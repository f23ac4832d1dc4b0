"""`model=ensemble`: a selection that trains every listed member, and keeps a blend of them."""

from dataclasses import asdict
from typing import Any, Protocol

from torch import Tensor

from farhop.data.progress import say
from farhop.runner.config.presets import Preset
from farhop.runner.core.problem import Scores
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.members import blaming_member
from farhop.runner.runs.saving import Trained
from farhop.runner.select.blend import as_member, error_products, mixed
from farhop.runner.select.selection import Selection, Trial, select_here
from farhop.runner.storage.run_folder import Checkpoint, Log
from farhop.runner.training.outcome import Outcome, post_processed
from farhop.runner.training.score_lines import say_scores


class TrainMember(Protocol):
    """Finishes a member's run. `log` gets its own epochs' figures, and `pace` also those of the runs inside it."""

    def __call__(self, member: Configuration, text: str, log: Log = ..., pace: Log = ...) -> Finished: ...


class EnsembleSelection(Selection):
    """A trial's number is its member's place in the weights, and its `draws` are the member's preset."""

    def __init__(self, ensemble: Configuration, train: TrainMember) -> None:
        super().__init__()
        self._ensemble, self._train, self._listed = ensemble, train, ensemble.members.listed
        self._finished: dict[str, Finished] = {}
        self.metric = ensemble.setup.evaluator.metric

    def propose(self) -> Trial | None:
        return trial_of(self._listed[len(self.trials)]) if len(self.trials) < len(self._listed) else None

    def evaluate(self, trial: Trial) -> None:
        result = self._run_of(trial).result
        trial.valid, trial.seconds = result["valid"], result["seconds"]

    def blend(self, title: str) -> Trained:
        select_here(self, self.evaluate)
        members = {place: trial for place, trial in enumerate(self.trials) if trial.valid is not None}
        runs = {place: self._run_of(trial) for place, trial in members.items()}
        ensemble, evaluator, targets = self._ensemble, self._ensemble.setup.evaluator, self._ensemble.problem.targets
        has_folds, valid_nodes = bool(ensemble.setup.folds), evaluator.valid_nodes

        # Members are read one at a time, since each may hold a matrix of all nodes by all classes.
        def read(run: Finished, nodes: Tensor, out_of_fold: bool = False) -> Scores:
            return as_member(run.scores(targets, out_of_fold), nodes, targets)

        model: Any = ensemble.new_model().cpu()
        validated = (read(run, valid_nodes, has_folds) for run in runs.values())
        model.fit(error_products(validated, evaluator, len(model.weights)), list(runs))
        weights = model.mean_weights
        kept = {place: run for place, run in runs.items() if weights[place] > 0}

        def blend_of(nodes: Tensor, out_of_fold: bool = False) -> Scores:
            parts = ((read(run, nodes, out_of_fold), model.weights[:, place]) for place, run in kept.items())
            return mixed(parts, valid_nodes)

        blended, out_of_fold = (
            blend_of(ensemble.view.workload.nodes),
            blend_of(valid_nodes, True) if has_folds else None,
        )
        records = [
            {"member": trial.draws["text"], "weight": round(weights[place], 6), "valid": trial.valid}
            | {"seconds": trial.seconds, "parameters": runs[place].result["parameters"]}
            for place, trial in members.items()
        ]
        say("\n  ".join([f"{title}: members", *map(self._line_of, records)]))
        valid, test = evaluator.valid(out_of_fold or blended), evaluator.test(blended)
        say_scores(title, self.metric, valid, test)
        stage = {"epochs": 0, "best_epoch": 0, "pseudo_labels": 0, "valid": valid, "test": test}
        outcome = Outcome(
            Checkpoint(model.state_dict(), None), blended, valid, test, [stage], 0, out_of_fold=out_of_fold
        )
        outcome = post_processed(outcome, ensemble.spec.stack.new_tricks(), ensemble.problem, evaluator, title)
        fields = {
            "members": records,
            "parameters": sum(run.result["parameters"] for run in kept.values()),
            "tried": sum(run.result["tried"] for run in runs.values()),
        }
        return Trained(ensemble, outcome, fields, {place: run.folder for place, run in kept.items()})

    def _run_of(self, trial: Trial) -> Finished:
        if (preset := Preset(**trial.draws)).text not in self._finished:
            with blaming_member(preset):
                self._finished[preset.text] = self._train(self._ensemble.member(preset), preset.text)
        return self._finished[preset.text]

    def _line_of(self, member: dict[str, Any]) -> str:
        score = self.metric.text(member["valid"])
        return f"weight {member['weight']:.2f}, valid {score}, {member['seconds']:6.1f} s: {member['member']}"


def trial_of(preset: Preset) -> Trial:
    return Trial(words=preset.text.split(), draws=asdict(preset))
