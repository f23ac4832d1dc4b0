"""Train one configuration over consecutive seeds."""

from typing import Any

from farhop.data.dataset import Dataset
from farhop.data.progress import say
from farhop.data.summary import summary
from farhop.runner.config.provenance import command_words, flat_settings
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import choose_device, repeatable, threaded
from farhop.runner.process.distributed import Team, joined
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.reproduction.dry_run import dry_run
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.fitted_inputs import RunInputs
from farhop.runner.storage.predictions import write_predictions
from farhop.runner.storage.recorder import Recording, Result
from farhop.runner.storage.tracking import choose_mode
from farhop.runner.sweep.search.watchers import Watcher, watching
from farhop.runner.training.loop import Log, Outcome


def run(config: dict[str, Any], loaded: Dataset | None = None) -> list[dict[str, Any]]:
    settings = Settings.parse(config)
    if settings.dry_run:
        dry_run(config)
        return []
    with repeatable(settings.deterministic), threaded(settings.threads), joined(choose_device(settings.device)) as team:
        wandb_mode = choose_mode(settings.wandb) if team.leads else "disabled"
        recipe = Recipe(config, loaded)
        results: list[Result] = []
        with watching(recipe, wandb_mode) as watcher:
            for seed in range(settings.seed, settings.seed + settings.runs):
                recipe = recipe.for_seed(seed)
                is_first = all(result.get("skipped") for result in results)
                results.append(_run_seed(recipe, seed, "disabled" if watcher.logs else wandb_mode, watcher, is_first))
                watcher.after_seed(results)
        say(f"Results are in {settings.output / recipe.name}_seed{settings.seed if settings.runs == 1 else '*'}")
    return results if team.leads else []


def _run_seed(recipe: Recipe, seed: int, wandb_mode: str, watcher: Watcher, is_first: bool) -> Result:
    """`is_first` says that no seed has been trained yet."""
    title = " ".join([recipe.source.name, "+".join([recipe.model.name, *recipe.stack.names]) + ",", f"seed {seed}"])
    recording = Recording(recipe.config, recipe.settings, wandb_mode, title, _describe(recipe, seed))
    folder, wants_predictions = recording.folder, recipe.settings.predictions

    def prepare() -> None:
        recipe.prepare_data()
        if is_first and Team.current().leads:
            name = recipe.source.name + " (generated)" * recipe.dataset.generated
            say("\n  ".join([f"{name}:", *summary(recipe.dataset)]))

    def work(log: Log, progress: Progress) -> Outcome:
        def log_and_watch(metrics: dict[str, Any]) -> None:
            log(metrics)
            watcher.after_epoch(seed, metrics)

        return recipe.train(seed, log_and_watch, title, progress, folder.path)

    def save(outcome: Outcome) -> Result:
        trained = recipe.candidates[outcome.choice["name"]] if outcome.choice else recipe
        folder.write_checkpoint(outcome.model, outcome.pseudo_labels)
        folder.write_scores(outcome.scores)
        RunInputs.of(trained, outcome.pseudo_labels).write(folder.path)
        if wants_predictions:
            write_predictions(folder.predictions, outcome.scores, recipe.dataset)
        return {
            "valid": outcome.valid,
            "test": outcome.test,
            "stages": outcome.stages,
            "kept_stage": outcome.kept_stage,
            "not_applied": [recipe.stack.names[index] for index in outcome.not_applied],
            "choice": outcome.choice,
            "parameters": trained.parameters,
        }

    return recording.once(
        work,
        save,
        prepare=prepare,
        has_all_files=lambda: folder.predictions.exists() or not wants_predictions,
    )


def _describe(recipe: Recipe, seed: int) -> dict[str, Any]:
    dataset = recipe.dataset
    return {
        "dataset": recipe.source.name,
        "model": recipe.model.name,
        "tricks": recipe.stack.names,
        "seed": seed,
        "configuration": recipe.name,
        "metric": recipe.evaluator.metric,
        "parameters": recipe.parameters,
        "generated": dataset.generated,
        "split": {"train": len(dataset.train), "valid": len(dataset.valid), "test": len(dataset.test)},
        "protocol": {
            "split": recipe.protocol.kind,
            "number": recipe.split_number,
            "inductive": recipe.protocol.inductive,
        },
        "multilabel": dataset.multilabel,
        "data": dataset.key,
        "problem": recipe.problem.key,
        "setup": recipe.setup,
        "pretrained": recipe.encoder and recipe.encoder.summary,
        "device": recipe.device,
        "processes": Team.current().size,
        "command": command_words(),
        "settings": flat_settings(recipe.config),
    }
