"""A run's final model: its settled configuration, trained again on all the labels. It is never scored."""

import math
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any

import numpy as np

from farhop.data.errors import FarhopError, is_machine_failure
from farhop.data.progress import OutOfTime, say, time_limit, working_seconds
from farhop.runner.config.presets import Preset
from farhop.runner.process.distributed import World
from farhop.runner.runs.run import Run, member_title, trainer_for
from farhop.runner.runs.saving import copy_members, save_inputs
from farhop.runner.runs.setup import Setup
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.recorder import Save
from farhop.runner.storage.result_file import Result, finished_result, require_result
from farhop.runner.storage.run_folder import Checkpoint, Log, RunFolder
from farhop.runner.training.refitting import Refitter


def add_final_model(run: Run) -> None:
    """To a finished run, unless it has one."""
    world, folder, dataset = World.current(), run.folder, run.configuration.setup.dataset
    if world.from_main(lambda: finished_result(folder.final.path)):
        return
    if world.is_main:
        folder.discard("predictions.csv", "predictions.parquet")
    FinalRun.after(run).finish()
    say(
        f"{run.title}: the scores are of a model that learnt from {len(dataset.train):,} labels. The final model "
        f"learnt from all {np.count_nonzero(dataset.is_labelled()):,}, and predicts every other node."
    )


@dataclass(kw_only=True)
class FinalRun(Run):
    """Repeats the decisions of the `scored` run, which has this `result`."""

    scored: Run
    result: Result

    @staticmethod
    def after(run: Run, setup: Setup | None = None) -> "FinalRun":
        result = World.current().from_main(lambda: require_result(run.folder.path, "train"))
        final = run.configuration.on_all_labels(result["choice"]["values"] if result["choice"] else {}, setup)
        inner, title = replace(run.inner, seconds={}), f"{run.title}, on all labels"
        return FinalRun(final, run.seed, title, run.folder.final, inner, scored=run, result=result)

    def _work(self, log: Log, autosave: Autosave) -> Save:
        is_ensemble = self.configuration.spec.is_ensemble
        checkpoint, members = self._refit_members() if is_ensemble else (self._refit(log, autosave), {})

        def write(folder: RunFolder) -> Result:
            save_inputs(self.configuration, checkpoint, folder)
            copy_members(members, folder)
            return {"final": True, "choice": None} | {key: self.result[key] for key in ("decision", "not_applied")}

        return write

    def _refit(self, log: Log, autosave: Autosave) -> Checkpoint:
        teacher, _ = self._teaching(self.configuration, autosave.clock)
        folds = self.result["folds"] or [self.result]
        stages = range(1 + median_high(fold["kept_stage"] for fold in folds))
        # A few validation nodes often stop too early, which costs far more than stopping late.
        epochs = [max(fold["stages"][index]["best_epoch"] for fold in folds) for index in stages]
        trainer = trainer_for(self.configuration, self.seed, self.title, log, autosave)
        return Refitter(**vars(trainer), epochs=epochs).refit(teacher)

    def _refit_members(self) -> tuple[Checkpoint, dict[int, RunFolder]]:
        """The heaviest first. `model=auto` drops any later one that does not fit the time or the memory."""
        ensemble, folders = self.scored.configuration, dict[int, RunFolder]()
        model: Any = ensemble.new_model().cpu()
        model.load_state_dict(World.current().from_main(self.scored.folder.read_checkpoint).weights)
        texts = [each["member"] for each in self.result["members"] if each["weight"]]
        members = dict(zip(np.flatnonzero(weights := model.mean_weights).tolist(), texts, strict=True))
        end = working_seconds() + ensemble.members.seconds - self.result["seconds"]
        for place in sorted(members, key=lambda place: -weights[place]):
            try:
                with time_limit(end - working_seconds() if folders else math.inf):
                    folders[place] = self._refit_member(place, members[place])
            except (OutOfTime, FarhopError) as error:
                if not (ensemble.members.portfolio and folders) or is_machine_failure(error):
                    raise
                say(f"The final model leaves out {members[place]}: {error}")
                model.weights[:, place] = 0
        return Checkpoint(model.state_dict(), None), folders

    def _refit_member(self, place: int, text: str) -> RunFolder:
        member, title = self.scored.configuration.member(Preset.of(text)), member_title(text, self.seed)
        scored = Run(member, self.seed, title, self.scored.folder.member(place), self.inner)
        run = FinalRun.after(scored, self.configuration.setup)

        def record(folder: RunFolder) -> Result:
            return replace(run, folder=folder).finish()

        return self.inner.finish(
            f"{member.name}_final_{run.configuration.setup.encoded.key[:8]}_seed{self.seed}", run.title, record
        ).folder
