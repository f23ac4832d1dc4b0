"""`model=auto`: an ensemble of as many members as the time allows, and then of tricks on the best of them.

A member either trains to its end, as it would alone, or takes no part. So the list of members repeats a run.
"""

import json
import math
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from farhop.data.errors import FarhopError, is_machine_failure
from farhop.data.progress import NO_TIME, OutOfTime, say, time_limit
from farhop.runner.config.edge_use import EDGE_SETTINGS
from farhop.runner.config.presets import Preset
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.ensemble import EnsembleSelection, TrainMember, trial_of
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.member_limits import TIMED_SECONDS, LeftOut, Pace, Standard
from farhop.runner.runs.saving import Trained
from farhop.runner.select.selection import Budget, Trial
from farhop.runner.storage.run_folder import ignore
from farhop.runner.training.loop import FewerEpochs
from farhop.runner.training.score_lines import as_trial

# The shares of the time at which the members and the follow-ups end. The rest is for starting up and for saving.
MEMBERS_END, FOLLOW_UPS_END = 0.7, 0.93
# No member may take more than a third of the time that is left, unless fewer than three remain.
SHARERS = 3
# Of the time, what is kept for the final model, if members fit once. Cross-validated ones need less.
FINAL_SHARE = 0.35
# Of the nodes, the share with a training label below which labels are few.
FEW_LABELS = 0.1
# After so many members have compared the directions or the weights, the others take the best one's choice.
EDGE_CHOOSERS = 2
UNSUITED = "it is for graphs with few labels"


class PortfolioSelection(EnsembleSelection):
    """Its trials are stored, so that a resumed run keeps to the decisions that the clock has made."""

    def __init__(self, ensemble: Configuration, train: TrainMember) -> None:
        super().__init__(ensemble, train)
        inputs, problem = ensemble.meta_model.inputs, ensemble.problem
        fits, seconds = len(ensemble.setup.folds) or 1, 60 * (inputs.minutes or math.inf)
        self.budget = Budget(seconds=seconds * (1 - ensemble.refits * FINAL_SHARE / math.sqrt(fits)))
        self._kept_seconds = seconds - self.budget.seconds if inputs.minutes else 0
        self._final_cost = ensemble.refits * ensemble.setup.dataset.is_labelled().sum() / len(problem.train) / fits
        self._follow_ups = ensemble.members.follow_ups
        self._constant = ensemble.setup.evaluator.constant(problem.targets)["valid"]
        has_few = len(problem.train) < FEW_LABELS * problem.graph.num_classified
        self._is_suited = [has_few or preset.text not in inputs.for_few_labels for preset in self._listed]

    @property
    def seconds(self) -> float:
        """With what the slowest member's final model would take beyond the time that is kept for it."""
        slowest = max((trial.seconds for trial in self.ranked), default=0)
        return super().seconds + max(0, self._final_cost * slowest - self._kept_seconds)

    def propose(self) -> Trial | None:
        if (place := len(self.trials)) < len(self._listed):
            return trial_of(self._with_edges(self._listed[place]) if self._is_suited[place] else self._listed[place])
        if not self.ranked:
            first = self.trials[0]
            raise FarhopError(
                f"No member of model.members could be trained. The first, '{first.draws['text']}': {first.error}"
            )
        waiting = self._follow_ups[place - len(self._listed) :]
        return trial_of(self._follow_up(waiting[0])) if waiting else None

    def evaluate(self, trial: Trial) -> None:
        place, start = len(self.trials) - 1, time.perf_counter()
        if place >= len(self._listed):
            end, to_come = FOLLOW_UPS_END, len(self._listed) + len(self._follow_ups) - place
        elif self._is_suited[place]:
            end, to_come = MEMBERS_END if self._follow_ups else FOLLOW_UPS_END, sum(self._is_suited[place:])
        else:
            trial.error = UNSUITED
            return
        left = end * self.budget.seconds - self.seconds
        try:
            run = self._train_in_time(trial, left / min(SHARERS, to_come), left)
            trial.valid, self._finished[trial.draws["text"]] = run.result["valid"], run
        except (LeftOut, OutOfTime, FarhopError) as error:
            if is_machine_failure(error):
                raise
            trial.error = str(error)
            say(f"Left out {trial.draws['text']}: {error}")
        finally:
            trial.seconds = round(trial.seconds + time.perf_counter() - start, 3)
            if trial.valid is None and not trial.error:  # An interrupted member's time is spent too.
                with suppress(OSError):
                    self.save()

    def blend(self, title: str) -> Trained:
        trained = super().blend(title)
        members = [each["member"] for each in trained.fields["members"]]
        texts = json.dumps(members, separators=(",", ":"), ensure_ascii=False)
        left_out = {trial.draws["text"]: trial.error for trial in self.trials if trial.error}
        trained.fields["left_out"] = left_out | {preset.text: NO_TIME for preset in self._listed[len(self.trials) :]}
        trained.fields["repeat"] = [f"model.members={texts}", "model.follow_ups=[]", "model.minutes=null"]
        return trained

    def _with_edges(self, preset: Preset) -> Preset:
        """Comparing four directions would take every member four times as long. A repeat keeps to its list."""
        choices = [choice for trial in self.ranked if (choice := _edge_choice(self._run_of(trial)))]
        if math.isfinite(self.budget.seconds) and len(choices) >= EDGE_CHOOSERS:
            with suppress(FarhopError):
                offered = [
                    values.get("model") for each in self._ensemble.member(preset).options for values in each.values()
                ]
                if taken := {f"model.{key}": value for key, value in choices[0].items() if {key: value} in offered}:
                    return preset.with_settings(taken)
        return preset

    def _follow_up(self, settings: dict[str, Any]) -> Preset:
        """On the best member that has no trick yet and can take these. Failing that, its trial says why not."""
        ranked = [Preset(**trial.draws) for trial in self.ranked]
        for preset in ranked:
            with suppress(FarhopError):
                if not self._ensemble.members.spec_of(preset).stack.names:
                    self._ensemble.member(preset.with_settings(settings))
                    return preset.with_settings(settings)
        return ranked[0].with_settings(settings)

    def _train_in_time(self, trial: Trial, allowed: float, left: float) -> Finished:
        # There must be an answer, so the first member to train is never short of time.
        limit = FOLLOW_UPS_END * self.budget.seconds - self.seconds if self.ranked else math.inf
        if self.ranked and left <= 0:
            raise LeftOut(NO_TIME)
        if any(trial.words == other.words for other in self.ranked):
            raise LeftOut("it is a member already")
        # A resumed member has been timed before.
        allowed = math.inf if trial.seconds > TIMED_SECONDS else allowed
        pace = Pace(self._ensemble.member(preset := Preset(**trial.draws)), allowed, left, limit)
        # Before any threshold or post-processing, as this member's epochs are scored.
        results = (self._run_of(trial).result for trial in self.ranked)
        others = [result["stages"][result["kept_stage"]]["valid"] for result in results]
        # A trick on a finished member may start as slowly as that did, and one fold's few nodes show nothing.
        is_follow_up = "trick" in preset.settings and any(each.draws["base"] == preset.base for each in self.ranked)
        is_judged = not (is_follow_up or pace.member.setup.folds)
        # The first to train in epochs may prepare its data for longer. The others often find it in the cache.
        has_trained = any(run.result["stages"][0]["epochs"] for run in self._finished.values())
        # Dozens of test scores would tempt a reader to pick by them.
        with as_trial(True), time_limit(min(allowed, limit) if has_trained else limit):
            while True:
                standard = Standard(self.metric, self._constant, others, pace.member.spec.settings.train.epochs_of(0))
                try:
                    return self._train(pace.member, preset.text, standard if is_judged else ignore, pace)
                except FewerEpochs as fewer:
                    preset = preset.with_settings({f"train.{key}": value for key, value in fewer.train.items()})
                trial.words, trial.draws, pace.member = (
                    preset.text.split(),
                    asdict(preset),
                    self._ensemble.member(preset),
                )
                self.save()


def _edge_choice(member: Finished) -> dict[str, str]:
    """What it chose for the edges' settings, if it compared anything."""
    choice = member.result["choice"]
    chosen = choice["values"].get("model", {}) if choice and choice["valid"] else {}
    return {key: chosen[key] for key in EDGE_SETTINGS if key in chosen}
