"""`model=auto`: an ensemble of as many members as the time allows, and then of tricks on the best of them.

A member either trains to its end, as it would alone, or takes no part. So the list of members repeats a run.
"""

import json
import math
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, repeat
from operator import countOf
from typing import Any

from farhop.data.errors import FarhopError, is_machine_failure
from farhop.data.progress import NO_TIME, OutOfTime, say, time_limit, working_seconds
from farhop.runner.config.edge_use import EDGE_SETTINGS
from farhop.runner.config.presets import Preset
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.ensemble import EnsembleSelection, TrainMember, trial_of
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.member_limits import TIMED_SECONDS, TOO_SLOW, LeftOut, Pace, Standard
from farhop.runner.runs.member_order import MemberOrder, Step
from farhop.runner.runs.saving import Trained
from farhop.runner.select.selection import Budget, Trial
from farhop.runner.storage.run_folder import ignore
from farhop.runner.training.loop import FewerEpochs
from farhop.runner.training.score_lines import as_trial

# The shares of the time at which the opening ends, before further members or before follow-ups alone, and at which
# all training ends. The rest is for starting up and for saving.
BEFORE_MEMBERS, BEFORE_FOLLOW_UPS, TRAINING_END = 0.6, 0.7, 0.93
# A member may take a third of the opening's remaining time, and a later one two thirds of all that is left.
OPENING_SHARERS, LATER_SHARERS = 3.0, 1.5
# Of the time, what is kept for the final model, if members fit once. Cross-validated ones need less.
FINAL_SHARE = 0.35
# Of the nodes, the share with a training label below which labels are few.
FEW_LABELS = 0.2
# Once so many members have compared the directions or the weights, and one took this share of the time, others copy.
EDGE_CHOOSERS, COSTLY_CHOICE = 2, 0.12
# More time is advised if members of this much weight had their best epoch after this share of those that they got.
TELLING_WEIGHT, LATE_BEST = 0.2, 0.75
MORE_TIME = 5
UNSUITED = "it is for graphs with few labels"


class PortfolioSelection(EnsembleSelection):
    """Its trials are stored, so that a resumed run keeps to the decisions that the clock has made."""

    def __init__(self, ensemble: Configuration, train: TrainMember) -> None:
        super().__init__(ensemble, train)
        inputs, problem = ensemble.meta_model.inputs, ensemble.problem
        fits, seconds = len(ensemble.setup.folds) or 1, ensemble.members.seconds
        self.budget = Budget(seconds=seconds * (1 - ensemble.refits * FINAL_SHARE / math.sqrt(fits)))
        self._kept_seconds = seconds - self.budget.seconds if inputs.minutes else 0
        self._final_cost = ensemble.refits * ensemble.setup.dataset.is_labelled().sum() / len(problem.train) / fits
        self._constant = ensemble.setup.evaluator.constant(problem.targets)["valid"]
        has_few = len(problem.train) < FEW_LABELS * problem.graph.num_classified
        self._unsuited = () if has_few else inputs.for_few_labels
        # A repeat has no limit, and keeps to its list.
        scout_of = dict(inputs.scout_of) if inputs.minutes else {}
        self._order = MemberOrder(self._listed, ensemble.members.follow_ups, scout_of, has_few)

    @property
    def seconds(self) -> float:
        """With what the slowest member's final model would take beyond the time that is kept for it."""
        slowest = max((trial.seconds for trial in self.ranked), default=0)
        return super().seconds + max(0, self._final_cost * slowest - self._kept_seconds)

    def propose(self) -> Trial | None:
        waiting = self._steps[len(self.trials) :]
        if waiting and isinstance(step := waiting[0], Preset):
            return trial_of(self._with_edges(step) if self._suits(step) else step)
        if not self.ranked:
            first = self.trials[0]
            raise FarhopError(
                f"No member of model.members could be trained. The first, '{first.draws['text']}': {first.error}"
            )
        return trial_of(self._follow_up(step)) if waiting and isinstance(step, dict) else None

    def evaluate(self, trial: Trial) -> None:
        place, start, steps, opening = len(self.trials) - 1, working_seconds(), self._steps, self._order.opening
        if not self._suits(steps[place]):
            trial.error = UNSUITED
            return
        if place < len(opening):
            later = (
                BEFORE_MEMBERS if isinstance(step, Preset) else BEFORE_FOLLOW_UPS for step in steps[len(opening) :]
            )
            end = min(later, default=TRAINING_END)
            sharers = min(OPENING_SHARERS, sum(map(self._suits, opening[place:])))
        else:
            end, sharers = TRAINING_END, min(LATER_SHARERS, sum(map(self._suits, steps[place:])))
        left = end * self.budget.seconds - self.seconds
        try:
            run = self._train_in_time(trial, left / sharers, left)
            trial.valid, self._finished[trial.draws["text"]] = run.result["valid"], run
        except (LeftOut, OutOfTime, FarhopError) as error:
            if is_machine_failure(error):
                raise
            trial.error = str(error)
            if trial.error != NO_TIME:
                say(f"Left out {trial.draws['text']}: {error}")
        finally:
            trial.seconds = round(trial.seconds + working_seconds() - start, 3)
            if trial.valid is None and not trial.error:  # An interrupted member's time is spent too.
                with suppress(OSError):
                    self.save()

    def blend(self, title: str) -> Trained:
        trained = super().blend(title)
        members = [each["member"] for each in trained.fields["members"]]
        texts = json.dumps(members, separators=(",", ":"), ensure_ascii=False)
        left_out = {trial.draws["text"]: trial.error for trial in self.trials if trial.error}
        unreached = {step.text: NO_TIME for step in self._steps[len(self.trials) :] if isinstance(step, Preset)}
        trained.fields["left_out"] = left_out | unreached
        trained.fields["repeat"] = [f"model.members={texts}", "model.follow_ups=[]", "model.minutes=null"]
        trained.fields["more_time_helps"] = bool(reason := self._why_more_time(trained.fields["members"]))
        if late := countOf(trained.fields["left_out"].values(), NO_TIME):
            say(f"The time ran out for {late} of the members and follow-ups.")
        if reason:
            minutes = math.ceil(MORE_TIME * self._ensemble.members.seconds / 60)
            say(f"More time would probably help, since {reason}. Try model.minutes={minutes}.")
        elif math.isfinite(self.budget.seconds):
            say("More time would probably not help.")
        return trained

    @property
    def _planned(self) -> tuple[list[Step], list[Step]]:
        return self._order.steps([-math.inf if t.valid is None else self.metric.merit(t.valid) for t in self.trials])

    @property
    def _steps(self) -> list[Step]:
        return [step for steps in self._planned for step in steps]

    def _suits(self, step: Step) -> bool:
        return not (isinstance(step, Preset) and step.text in self._unsuited)

    def _why_more_time(self, members: list[dict[str, Any]]) -> str | None:
        # A follow-up's text begins with its member's.
        cut = tuple(trial.draws["text"] for trial in self.trials if trial.is_cut)
        learning = [each for each in members if each["member"].startswith(cut) and self._was_learning(each["member"])]
        if sum(each["weight"] for each in learning) >= TELLING_WEIGHT:
            return f"{max(learning, key=lambda each: each['weight'])['member'].split()[0]} was still learning"
        errors = [trial.error for trial in self.trials]
        for step, error in zip(self._planned[0], chain(errors, repeat(NO_TIME)), strict=False):
            if error in (NO_TIME, TOO_SLOW) and self._suits(step):
                return f"{step.text if isinstance(step, Preset) else 'a follow-up'} found no time"
        return None

    def _was_learning(self, text: str) -> bool:
        stages, spec = self._finished[text].result["stages"], self._ensemble.members.spec_of(Preset.of(text))
        return stages[-1]["best_epoch"] > LATE_BEST * spec.settings.train.epochs_of(len(stages) - 1)

    def _with_edges(self, preset: Preset) -> Preset:
        """Comparing four directions takes a member several times as long. A repeat keeps to its list."""
        choosers = [(trial, choice) for trial in self.ranked if (choice := _edge_choice(self._run_of(trial)))]
        if choosers[EDGE_CHOOSERS - 1 :] and any(t.seconds > COSTLY_CHOICE * self.budget.seconds for t, _ in choosers):
            with suppress(FarhopError):
                offered = [
                    values.get("model") for each in self._ensemble.member(preset).options for values in each.values()
                ]
                # The best member's choice may be `both`, which not every model has.
                made = [pair for _, choice in reversed(choosers) for pair in choice.items()]
                if taken := {f"model.{key}": value for key, value in made if {key: value} in offered}:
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
        limit = TRAINING_END * self.budget.seconds - self.seconds if self.ranked else math.inf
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
        # A trick on a finished member may start as slowly as that did.
        is_follow_up = "trick" in preset.settings and any(each.draws["base"] == preset.base for each in self.ranked)
        is_judged = pace.member.setup.shows_early and not is_follow_up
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
                trial.words, trial.draws, trial.is_cut = preset.text.split(), asdict(preset), True
                pace.member = self._ensemble.member(preset)
                self.save()


def _edge_choice(member: Finished) -> dict[str, str]:
    """What it chose for the edges' settings, if it compared anything."""
    choice = member.result["choice"]
    chosen = choice["values"].get("model", {}) if choice and choice["valid"] else {}
    return {key: chosen[key] for key in EDGE_SETTINGS if key in chosen}
