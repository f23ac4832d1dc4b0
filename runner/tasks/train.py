"""Train one configuration over consecutive seeds."""

from functools import partial
from typing import Any

from farhop.data.dataset import Dataset
from farhop.data.progress import say
from farhop.data.summary import marked, summary
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.inference.late_predictions import add_predictions
from farhop.runner.process.devices import choose_device, repeatable, threaded
from farhop.runner.process.distributed import World, joined
from farhop.runner.recipes.execute import Execution
from farhop.runner.recipes.members import blaming_member
from farhop.runner.recipes.plan import Plan
from farhop.runner.recipes.preflight import estimate_of, load_dataset, prepare_to_train
from farhop.runner.recipes.saving import describe, save
from farhop.runner.recipes.spec import Spec
from farhop.runner.reproduction.dry_run import dry_run
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.recorder import Recorder
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import Log
from farhop.runner.storage.tracking import choose_mode
from farhop.runner.sweep.search.watchers import Watcher, watching
from farhop.runner.training.outcome import Outcome
from farhop.runner.training.score_lines import as_trial


def run(config: dict[str, Any], loaded: Dataset | None = None) -> list[Result]:
    settings, invocation = Settings.parse(config), Invocation.current()
    if settings.dry_run:
        dry_run(config, invocation)
        return []
    with (
        repeatable(settings.deterministic),
        threaded(settings.threads),
        as_trial(invocation.is_trial),
        joined(choose_device(settings.device)) as world,
    ):
        wandb_mode = choose_mode(settings.wandb) if world.is_main else "disabled"
        spec = Spec.parse(config, invocation)
        plan = Plan.build(spec, loaded or load_dataset(spec))
        results: list[Result] = []
        with watching(plan, wandb_mode) as watcher:
            for seed in range(settings.seed, settings.seed + settings.runs):
                plan = plan.for_seed(seed)
                is_first = all(result.get("skipped") for result in results)
                results.append(_run_seed(plan, seed, "disabled" if watcher.logs else wandb_mode, watcher, is_first))
                watcher.after_seed(results)
        say(f"Results are in {settings.output / plan.name}_seed{settings.seed if settings.runs == 1 else '*'}")
    return results if world.is_main else []


def _run_seed(plan: Plan, seed: int, wandb_mode: str, watcher: Watcher, is_first: bool) -> Result:
    """`is_first` says that no seed has been trained yet."""
    spec, dataset = plan.spec, plan.first.dataset
    title = f"{spec.source.name} {'+'.join([spec.model.name, *spec.stack.names])}, seed {seed}"
    recorder = Recorder(spec.config, spec.settings, wandb_mode, title, describe(plan, seed), plan.components)

    def prepare() -> None:
        for recipe in plan.affordable:
            prepare_to_train(recipe)
        # A portfolio leaves out those that do not fit.
        for text, member in () if plan.member_specs.portfolio else plan.members.items():
            with blaming_member(text):
                estimate_of(member.first).require_memory(member.first.problem.workspace)
        if is_first and World.current().is_main:
            say("\n  ".join([f"{marked(spec.source.name, dataset.generated)}:", *summary(dataset)]))

    def work(log: Log, autosave: Autosave) -> Outcome:
        def log_and_watch(metrics: dict[str, Any]) -> None:
            log(metrics)
            watcher.after_epoch(seed, metrics)

        return Execution(plan, seed, title, log_and_watch, autosave, recorder.folder.path).run_and_decide()

    result = recorder.once(work, partial(save, plan, seed), prepare)
    if result.get("skipped") and spec.settings.predictions and not recorder.folder.predictions.exists():
        add_predictions(recorder.folder, plan)
    return result
