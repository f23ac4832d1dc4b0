"""Pre-train one encoder for each of consecutive seeds."""

from typing import Any

import torch

from farhop.data.progress import say
from farhop.data.summary import marked
from farhop.models.layered import LayeredModel
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import repeatable, threaded
from farhop.runner.recipes.pretraining import PretrainingRecipe
from farhop.runner.storage.recorder import Recorder
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.storage.tracking import choose_mode


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    wandb_mode, dataset = choose_mode(settings.wandb), None
    with repeatable(settings.deterministic), threaded(settings.threads):
        for seed in range(settings.seed, settings.seed + settings.runs):
            recipe = PretrainingRecipe({**config, "seed": seed}, dataset)
            dataset = recipe.dataset
            _run_seed(recipe, seed, wandb_mode)


def _run_seed(recipe: PretrainingRecipe, seed: int, wandb_mode: str) -> None:
    title = f"{recipe.spec.source.name} {recipe.spec.model.name}, {recipe.objective.name}, seed {seed}"
    about = {
        "task": "pretrain",
        "dataset": recipe.spec.source.name,
        "model": recipe.spec.model.name,
        "objective": recipe.objective.name,
        "seed": seed,
        "configuration": recipe.name,
        "parameters": recipe.parameters,
        "generated": recipe.dataset.generated,
        "nodes": len(recipe.corpus.seen),
        "encoder": recipe.encoder,
        "device": recipe.device,
    }
    recorder = Recorder(
        recipe.spec.config, recipe.spec.settings, wandb_mode, title, about, [recipe.spec.model, recipe.objective]
    )

    def save(outcome: tuple[LayeredModel, Result], folder: RunFolder) -> Result:
        folder.write_encoder(outcome[0].encoder_state(), torch.from_numpy(recipe.corpus.seen))
        return outcome[1]

    result = recorder.once(lambda log, autosave: recipe.train(seed, log, title, autosave), save)
    figures = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in result.items() if name.startswith("valid_"))
    say(f"{marked(title, recipe.dataset.generated)}: epoch {result['best_epoch']}, {', '.join(figures)}")
    say("To start from this encoder, train with the same settings and pretrained=<this folder>:")
    print(recorder.folder.path)
