"""Train one configuration over consecutive seeds."""

from typing import Any

from farhop.data.dataset import Dataset
from farhop.data.progress import say
from farhop.data.summary import marked, summary
from farhop.runner.config.code_record import skipped_line
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.inference.late_predictions import add_predictions
from farhop.runner.process.devices import choose_device, repeatable, threaded
from farhop.runner.process.distributed import World, joined
from farhop.runner.reproduction.dry_run import dry_run
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.final import add_final_model
from farhop.runner.runs.further_metrics import with_further_metrics
from farhop.runner.runs.members import blaming_member
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.run import Run
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.tracking import choose_mode
from farhop.runner.sweep.search.watchers import Watcher, watching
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
        configuration = Configuration.of(spec, loaded or load_dataset(spec))
        results: list[Result] = []
        with watching(configuration, wandb_mode) as watcher:
            for seed in range(settings.seed, settings.seed + settings.runs):
                configuration = configuration.for_seed(seed)
                is_first = all(result.get("skipped") for result in results)
                results.append(_finish(Run.of(configuration, seed), wandb_mode, watcher, is_first))
                watcher.after_seed(results)
        say(f"Results are in {settings.output / configuration.name}_seed{settings.seed if settings.runs == 1 else '*'}")
    return results if world.is_main else []


def _finish(run: Run, wandb_mode: str, watcher: Watcher, is_first: bool) -> Result:
    """`is_first` says that no seed has been trained yet."""
    configuration, dataset = run.configuration, run.configuration.setup.dataset

    def begin() -> None:
        # model=auto leaves out the members that do not fit.
        for preset in () if configuration.members.portfolio else configuration.members.listed:
            with blaming_member(preset):
                configuration.member_configurations[preset.text].first_candidate.require_memory()
        if is_first and World.current().is_main:
            say("\n  ".join([f"{marked(configuration.spec.source.name, dataset.generated)}:", *summary(dataset)]))

    result = run.finish(watcher.log_of(run.seed), "disabled" if watcher.logs else wandb_mode, begin)
    if result.get("skipped"):
        say(skipped_line(run.title, [result]))
    if not configuration.spec.invocation.is_trial:
        result = with_further_metrics(run, result)
    # A search needs only the scores. Its winner's command adds the final model.
    if configuration.refits and not configuration.spec.invocation.is_trial:
        add_final_model(run)
    if configuration.spec.settings.predictions and World.current().is_main and not run.folder.predictions.exists():
        add_predictions(run.folder, configuration)
        if result.get("skipped"):
            say(f"Added {run.folder.predictions}")
    return result
