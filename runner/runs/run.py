"""One seed of a configuration: it chooses, trains what it needs inside it, trains or blends, and leaves a folder."""

import textwrap
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import nn

from farhop.data.progress import say
from farhop.models.adapted import Adapted
from farhop.runner.core.problem import Scores
from farhop.runner.process.devices import threads_for
from farhop.runner.process.interruptions import Pruned
from farhop.runner.runs.choosing import Choice
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.ensemble import EnsembleSelection
from farhop.runner.runs.inner import Finished, InnerRuns
from farhop.runner.runs.portfolio import PortfolioSelection
from farhop.runner.runs.saving import Trained, describe, save, save_model
from farhop.runner.runs.teachers import SavedTeacher
from farhop.runner.select.halving import Rungs
from farhop.runner.storage.autosave import Autosave, Clock
from farhop.runner.storage.recorder import Recorder, Save
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import TRIALS, Checkpoint, Log, RunFolder, ignore
from farhop.runner.training.gradient_learner import GradientLearner
from farhop.runner.training.history import History
from farhop.runner.training.learner import is_boosted
from farhop.runner.training.loop import FewerEpochs, FirstStage, Trainer, stage_title
from farhop.runner.training.outcome import decided
from farhop.runner.training.score_lines import showing

# A member's settings can fill several lines. The list of members has them whole.
MEMBER_TITLE_WIDTH = 60


@dataclass
class Run:
    """A configuration, a seed and a folder.

    Args:
        pace: Gets the figures of every epoch that it trains, also in the runs inside it.
        model: Of a first stage, once it has trained in this process.
    """

    configuration: Configuration
    seed: int
    title: str
    folder: RunFolder
    inner: InnerRuns
    pace: Log = ignore
    model: nn.Module | None = None

    @staticmethod
    def of(configuration: Configuration, seed: int) -> "Run":
        """In the configuration's output folder."""
        spec = configuration.spec
        title = f"{spec.source.name} {'+'.join([spec.model.name, *spec.stack.names])}, seed {seed}"
        path = spec.settings.output / f"{configuration.name}_seed{seed}"
        inner = InnerRuns(path, configuration.problem.workspace.cache, shares=not spec.settings.rerun)
        return Run(configuration, seed, title, RunFolder(path), inner)

    def finish(
        self, watch: Log = ignore, wandb_mode: str = "disabled", begin: Callable[[], None] = lambda: None
    ) -> Result:
        """Its result, now or from before. `watch` gets each epoch's figures either way. `begin` precedes training."""

        def prepare() -> None:
            threads.enter_context(threads_for(is_small := self.configuration.first_candidate.is_small))
            about["is_small"] = is_small
            self.configuration.first_candidate.prepare()
            begin()

        def work(log: Log, autosave: Autosave) -> Save:
            def log_and_watch(metrics: dict[str, Any]) -> None:
                log(metrics)
                watch(metrics)

            try:
                write = self._work(log_and_watch, autosave)
            except Pruned as pause:
                pause.seconds, pause.folder = (
                    autosave.clock.read() + sum(self.inner.seconds.values()),
                    self.folder.path.name,
                )
                raise
            return lambda folder: write(folder) | {"inner_runs": self.inner.seconds}

        spec, is_inner = self.configuration.spec, self.folder.path != self.inner.owner
        about = describe(self.configuration, self.seed) | {"command": None if is_inner else spec.invocation.command}
        components = self.configuration.components
        recorder = Recorder(self.folder, spec.config, spec.settings, about, components, wandb_mode, is_inner)
        with ExitStack() as threads:
            result = recorder.once(work, prepare)
        if result.get("skipped") and watch is not ignore:
            self.folder.replay(watch, result["seconds"])
        return result

    def train(self, log: Log, autosave: Autosave) -> Trained:
        is_ensemble = self.configuration.spec.is_ensemble
        trained = self._blend(autosave.clock) if is_ensemble else self._choose_and_train(log, autosave)
        evaluator, handling = self.configuration.setup.evaluator, trained.configuration.handling
        outcome = decided(trained.outcome, evaluator, handling.temperature, handling.threshold, self.title)
        return trained._replace(outcome=outcome)

    def _work(self, log: Log, autosave: Autosave) -> Save:
        return partial(save, self.train(log, autosave))

    def _choose_and_train(self, log: Log, autosave: Autosave) -> Trained:
        def try_out(candidate: Configuration, title: str, rungs: Log) -> float | Scores:
            stages = [fold.first_stage(with_tricks=False) for fold in candidate.folds]
            runs = [
                (self._finish_inner(FirstStageRun, stage, title, autosave.clock, rungs), stage)
                for stage in stages
                if stage
            ]
            return runs[0][0].result["valid"] if len(runs) == 1 else _out_of_fold(runs)

        evaluator, choice = self.configuration.setup.evaluator, Choice(self.configuration, self.title, try_out)
        chosen, record = choice.make()
        scored, *other_folds = chosen.folds
        scored.prepare()
        teacher, teacher_tried = self._teaching(scored, autosave.clock)
        fields: Result = {"choice": record, "tried": max(len(choice.trials), 1) + teacher_tried - 1}
        with showing():
            title = f"{self.title}, another fold"
            others = [(self._finish_inner(WholeInnerRun, fold, title, autosave.clock), fold) for fold in other_folds]
        first_stage = None
        if stage := scored.first_stage():
            title = stage_title(self.title, 0, scored.spec.stack.stages)
            run = self._finish_inner(FirstStageRun, stage, title, autosave.clock, log)
            first_stage = FirstStage(run.model, run.weights(), run.result["stages"][0], run.result["costs"])
        with threads_for(scored.is_small):
            outcome = trainer_for(scored, self.seed, self.title, log, autosave, self.pace).train(teacher, first_stage)
        if others:
            out_of_fold = Scores.joined([outcome.scores.only(scored.setup.evaluator.valid_nodes), _out_of_fold(others)])
            outcome = replace(outcome, out_of_fold=out_of_fold, valid=evaluator.valid(out_of_fold))
            results = [vars(outcome), *(run.result for run, _ in others)]
            fields["folds"] = [{key: each[key] for key in ("stages", "kept_stage")} for each in results]
            score = evaluator.metric.text(outcome.valid)
            say(f"{self.title}: valid {score} over the {len(out_of_fold.nodes):,} nodes of {len(results)} folds")
        return Trained(chosen, outcome, fields, {})

    def _teaching(self, student: Configuration, clock: Clock) -> tuple[Scores | None, int]:
        """The teacher's scores, and how many settings it tried."""
        if (teacher := student.teacher) is None:
            return None, 1
        if isinstance(teacher, SavedTeacher):
            return teacher.scores, teacher.tried
        run = self._finish_inner(WholeInnerRun, teacher, f"teacher {teacher.spec.model.name}, seed {self.seed}", clock)
        return run.scores(teacher.problem.targets), run.result["tried"]

    def _blend(self, clock: Clock) -> Trained:
        def train(member: Configuration, text: str, log: Log = ignore, pace: Log = self.pace) -> Finished:
            title = member_title(text, self.seed)
            return replace(self, pace=pace)._finish_inner(WholeInnerRun, member, title, clock, log)

        if not self.configuration.members.portfolio:
            return EnsembleSelection(self.configuration, train).blend(self.title)
        portfolio = PortfolioSelection(self.configuration, train)
        portfolio.keep_in(self.folder.path / TRIALS / "members.json")
        # What an earlier attempt spent on members that it left out.
        clock.set(sum(trial.seconds for trial in portfolio.stored if trial.error))
        return portfolio.blend(self.title)

    def _finish_inner(
        self, kind: type["Run"], inner: Configuration, title: str, clock: Clock, log: Log = ignore
    ) -> Finished:
        run = kind(inner, self.seed, title, self.folder, replace(self.inner, seconds={}), self.pace)

        def record(folder: RunFolder) -> Result:
            run.folder = folder
            return run.finish(log)

        def name_of(inner: Configuration) -> str:
            # A run that scored only the split's nodes cannot stand in for one that scores all.
            scored = "all_nodes" if inner.all_nodes else "split"
            return f"{inner.name}_{'first_stage' if kind is FirstStageRun else scored}_seed{self.seed}"

        before = clock.read()
        try:
            if type(log) is Rungs:
                self.inner.replay_paused(name_of(inner), log)
            finished = self.inner.finish(name_of(inner), title, record)
        except FewerEpochs as fewer:
            if not fewer.is_handed_over:
                self.inner.hand_over(name_of(inner), name_of(replace(inner, spec=inner.spec.with_train(fewer.train))))
            fewer.is_handed_over = True
            clock.set(before)
            raise
        except Pruned as pause:
            self.inner.seconds[name_of(inner)] = round(pause.seconds, 3)
            clock.set(before)
            raise
        # Its seconds are counted by its name, once, and also if another run spent them.
        clock.set(before)
        return replace(finished, model=run.model)


class WholeInnerRun(Run):
    """A teacher or a member. It stores exact scores for its outer run, and no tables for people."""

    def _work(self, log: Log, autosave: Autosave) -> Save:
        return partial(save_model, self.train(log, autosave))


class FirstStageRun(Run):
    """It ends with its best weights and their validation score, and never meets the test nodes."""

    def _work(self, log: Log, autosave: Autosave) -> Save:
        teacher, _ = self._teaching(self.configuration, autosave.clock)
        trainer = trainer_for(self.configuration, self.seed, self.title, log, autosave, self.pace)
        summary = trainer.fit(learner := trainer.begin_stage(0, None, teacher))
        self.model = learner.stage.model
        scores = trainer.valid_scores(learner)
        figures = {
            "valid": trainer.evaluator.valid(scores),
            "stages": [summary],
            "costs": trainer.history.costs.figures,
        }

        def write(folder: RunFolder) -> Result:
            folder.write_checkpoint(Checkpoint(learner.weights(), None))
            if self.configuration.setup.role:
                folder.write_scores(scores, torch.float32)
            return figures

        return write


def member_title(text: str, seed: int) -> str:
    return f"member {textwrap.shorten(text, MEMBER_TITLE_WIDTH, placeholder=' ...')}, seed {seed}"


def _out_of_fold(runs: list[tuple[Finished, Configuration]]) -> Scores:
    return Scores.joined([run.scores(on.problem.targets).only(on.setup.evaluator.valid_nodes) for run, on in runs])


def trainer_for(
    configuration: Configuration, seed: int, title: str, log: Log, autosave: Autosave, pace: Log = ignore
) -> Trainer:
    new_learner: Any = partial(GradientLearner, optimisation=configuration.spec.optimisation)
    if is_boosted(configuration.meta_model):
        # Other runs are spared LightGBM's import.
        from farhop.runner.training.boosting_learner import BoostingLearner as new_learner
    return Trainer(
        view=configuration.view,
        new_model=configuration.new_model,
        new_learner=new_learner,
        tricks=configuration.spec.stack.new_tricks(),
        settings=configuration.spec.settings.train,
        evaluator=configuration.setup.evaluator,
        history=History(log, autosave, configuration.problem.targets),
        seed=seed,
        title=title,
        pace=pace,
        takes_seed_as_given=isinstance(configuration.meta_model, Adapted),
        step_bytes=configuration.estimate.step,
    )
