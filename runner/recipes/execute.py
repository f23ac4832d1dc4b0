"""Carrying out a plan: choosing among its candidates on validation, and training any teacher or members first."""

import glob
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import torch

from farhop.data.arrays import key_of
from farhop.data.progress import say
from farhop.runner.config.components import Component
from farhop.runner.core.mixing import as_member
from farhop.runner.process.distributed import World
from farhop.runner.recipes.members import blaming_member
from farhop.runner.recipes.plan import Plan, name_of
from farhop.runner.recipes.portfolio import PortfolioRun
from farhop.runner.recipes.preflight import prepare_to_train
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import Log
from farhop.runner.training.ensembling import ensembled
from farhop.runner.training.first_stage import FirstStage
from farhop.runner.training.gradient_learner import GradientLearner
from farhop.runner.training.history import History
from farhop.runner.training.learner import is_boosted
from farhop.runner.training.loop import Diverged, Trainer
from farhop.runner.training.outcome import Member, Outcome, decided, post_processed

# A member's settings can fill several lines. The list of members has them whole.
MEMBER_TITLE_WIDTH = 60


def _ignore(metrics: dict[str, Any]) -> None:
    pass


@dataclass(frozen=True)
class Execution:
    """One seed of a plan.

    Args:
        folder: The run's. With it, first stages are shared with the runs beside it.
        log, pace: Both get each epoch's figures. `pace` also gets those of the candidates and the teacher.
    """

    plan: Plan
    seed: int
    title: str = ""
    log: Log = _ignore
    autosave: Autosave = field(default_factory=Autosave)
    folder: Path | None = None
    pace: Log = _ignore

    def run_and_decide(self) -> Outcome:
        """With any temperature and threshold, which a teacher does without."""
        trained = self.plan.chosen((outcome := self.run()).choice)
        return decided(outcome, trained.evaluator, trained.handling.temperature, trained.handling.threshold, self.title)

    def run(self) -> Outcome:
        """Leaves the clock at the seconds of all the training, with a reused trial counted once."""
        plan, clock, metric = self.plan, self.autosave.clock, self.plan.first.evaluator.metric
        best = tuple(next(iter(choice)) for choice in plan.choices)
        if all(len(choice) == 1 for choice in plan.choices):
            return replace(self._train(plan.first), choice=self._choice(best, {}))
        valid, seconds = dict[str, float](), dict[str, float]()
        # One choice after another, since all their combinations would be dozens.
        for place, choice in enumerate(plan.choices):
            rivals = [(*best[:place], option, *best[place + 1 :]) for option in choice]
            for options in rivals:
                if (name := name_of(options)) not in seconds:
                    clock.set(0)
                    valid |= self._score_of(options, index=len(seconds))
                    seconds[name] = clock.read()
            rivals = [options for options in rivals if name_of(options) in valid]
            best = max(rivals, key=lambda options: metric.merit(valid[name_of(options)]))
        scores = ", ".join(f"{name} {metric.text(score)}" for name, score in valid.items())
        say(f"{self.title}: chose {name_of(best)} on validation ({scores})")
        if reuses_trial := plan.spec.stack.first_stage_components == [] and self._shares_stages:
            del seconds[name_of(best)]
        clock.set(0)
        outcome = self._train(plan.recipe(best), reuses_trial)
        clock.set(clock.read() + sum(seconds.values()))
        return replace(outcome, choice=self._choice(best, valid))

    def trainer(self, recipe: Recipe) -> Trainer:
        prepare_to_train(recipe)
        return Trainer(
            view=recipe.view,
            new_model=recipe.new_model,
            new_learner=_learner_for(recipe.meta_model),
            tricks=recipe.spec.stack.new_tricks(),
            settings=recipe.spec.settings.train,
            evaluator=recipe.evaluator,
            history=History(self._after_epoch, self.autosave, recipe.problem.targets),
            seed=self.seed,
            title=self.title,
        )

    def _after_epoch(self, metrics: dict[str, Any]) -> None:
        self.log(metrics)
        self.pace(metrics)

    def _choice(self, options: Sequence[str], valid: dict[str, float]) -> dict[str, Any] | None:
        values = self.plan.values(options)
        return {"name": name_of(options), "values": values, "valid": valid} if valid or any(values.values()) else None

    def _train(self, recipe: Recipe, reuses_trial: bool = False) -> Outcome:
        if self.plan.member_specs.texts:
            return self._train_ensemble(recipe)
        teacher, scores = self.plan.teacher_of(recipe), None
        if isinstance(teacher, Plan):
            title = f"teacher {teacher.spec.model.name}, seed {self.seed}"
            scores = (
                Execution(teacher, self.seed, title, autosave=self.autosave.of("teacher"), pace=self.pace).run().scores
            )
        elif teacher:
            scores = teacher.scores
        first_stage = self._first_stage(recipe, recipe.spec.stack.first_stage_components, reuses_trial)
        return replace(self.trainer(recipe), first_stage=first_stage).train(scores)

    def _train_ensemble(self, recipe: Recipe) -> Outcome:
        plan, members, left_out = self.plan, [], None
        if plan.member_specs.portfolio:
            (portfolio := PortfolioRun(plan, self.autosave, self._train_member)).run()
            members, left_out, seconds = portfolio.members, portfolio.left_out, portfolio.spent
        else:
            for place, text in enumerate(plan.members):
                with blaming_member(text):
                    members.append(self._train_member(place, text, plan.member(text), _ignore, _ignore))
            seconds = sum(member.seconds for member in members)
        self.autosave.clock.set(seconds)
        outcome = replace(
            ensembled(cast(Any, recipe.new_model()), members, recipe.evaluator, self.title), left_out=left_out
        )
        return post_processed(outcome, recipe.spec.stack.new_tricks(), recipe.problem, recipe.evaluator, self.title)

    def _train_member(self, place: int, text: str, plan: Plan, log: Log, pace: Log) -> Member:
        title = f"member {textwrap.shorten(text, MEMBER_TITLE_WIDTH, placeholder=' ...')}, seed {self.seed}"
        autosave = self.autosave.of(f"member_{key_of(text)[:12]}")
        autosave.clock.set(0)
        outcome = Execution(plan, self.seed, title, log, autosave, self.folder, pace).run_and_decide()
        scores = as_member(outcome.scores, self.plan.first.view.workload.nodes, self.plan.first.problem.targets)
        return Member(place, text, outcome, scores, round(autosave.clock.read(), 3))

    def _score_of(self, options: Sequence[str], index: int) -> dict[str, float]:
        """A candidate after the first is left out if it is too large or diverges."""
        name = name_of(options)
        if not (reason := self.plan.too_large.get(options[0])):
            try:
                return {name: self._try_out(self.plan.recipe(options), name, index)}
            except Diverged as error:
                if index == 0:
                    raise
                reason = str(error)
        say(f"{self.title}: left out {name}. {reason}")
        return {}

    def _try_out(self, recipe: Recipe, name: str, index: int) -> float:
        """The validation score of the first stage without tricks. It never scores the test nodes."""
        autosave = self.autosave.of(f"candidate{index}")
        trial = Execution(self.plan, self.seed, f"{self.title}, trying {name}", autosave=autosave, pace=self.pace)
        trainer = replace(trial.trainer(recipe), tricks=[], first_stage=self._first_stage(recipe, []))
        trainer.fit(learner := trainer.begin_stage(0, None, None))
        return recipe.evaluator.valid(learner.predict(recipe.evaluator.valid_nodes))

    @property
    def _shares_stages(self) -> bool:
        return self.folder is not None and World.current().size == 1

    def _first_stage(self, recipe: Recipe, tricks: list[Component] | None, is_fresh: bool = False) -> FirstStage | None:
        """`is_fresh` says that this run has just trained it, so that even a rerun takes it."""
        if self.folder is None or tricks is None or not self._shares_stages:
            return None
        key, spec = self.plan.identity(recipe).first_stage_key(tricks, self.seed, torch.get_num_threads()), recipe.spec
        siblings = f"{glob.escape(f'{spec.source.name}_{spec.model.name}_')}*_seed{self.seed}"
        rerun = spec.settings.rerun and not is_fresh
        return FirstStage(key, self.folder, siblings, recipe.problem.workspace.cache, rerun)


def _learner_for(model: torch.nn.Module) -> Any:
    if not is_boosted(model):
        return GradientLearner
    # Other runs are spared LightGBM's import.
    from farhop.runner.training.boosting_learner import BoostingLearner

    return BoostingLearner
