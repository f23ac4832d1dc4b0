"""Train one configuration over consecutive seeds."""

from typing import Any

from farhop.data.progress import say
from farhop.runner.hardware import repeatable
from farhop.runner.loop import Outcome
from farhop.runner.recipe import Recipe
from farhop.runner.recording import Recording, Result
from farhop.runner.settings import Settings
from farhop.runner.tracking import choose_mode


def run(config: dict[str, Any]) -> list[dict[str, Any]]:
    settings = Settings.parse(config)
    wandb_mode = choose_mode(settings.wandb)
    with repeatable(settings.deterministic):
        recipe, results = Recipe(config), []
        for seed in range(settings.seed, settings.seed + settings.runs):
            recipe = recipe.for_seed(seed)
            results.append(_run_seed(recipe, seed, wandb_mode))
    say(f"Results are in {settings.output / recipe.name}_seed{settings.seed if settings.runs == 1 else '*'}")
    return results


def _run_seed(recipe: Recipe, seed: int, wandb_mode: str) -> Result:
    title = " ".join([recipe.source.name, "+".join([recipe.model.name, *recipe.stack.names]) + ",", f"seed {seed}"])
    recording = Recording(recipe.config, recipe.settings, wandb_mode, title, _describe(recipe, seed))
    folder, wants_predictions = recording.folder, recipe.settings.predictions

    def save(outcome: Outcome) -> Result:
        folder.write_checkpoint(outcome.model, outcome.pseudo_labels)
        folder.write_scores(outcome.scores)
        if wants_predictions:
            folder.write_predictions(outcome.scores)
        return {"valid": outcome.valid, "test": outcome.test, "stages": outcome.stages}

    return recording.once(
        lambda log: recipe.train(seed, log, title),
        save,
        prepare=recipe.prepare_data,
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
        "pretrained": recipe.encoder and recipe.encoder.summary,
        "device": recipe.device,
    }
