"""Pre-train one encoder for each of consecutive seeds."""

from typing import Any

import torch

from farhop.data.progress import say
from farhop.models.layered import LayeredModel
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import repeatable, threaded
from farhop.runner.recipes.pretraining import Plan
from farhop.runner.storage.recorder import Recording, Result
from farhop.runner.storage.tracking import choose_mode


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    wandb_mode, dataset = choose_mode(settings.wandb), None
    with repeatable(settings.deterministic), threaded(settings.threads):
        for seed in range(settings.seed, settings.seed + settings.runs):
            plan = Plan({**config, "seed": seed}, dataset)
            dataset = plan.dataset
            _run_seed(plan, seed, wandb_mode)


def _run_seed(plan: Plan, seed: int, wandb_mode: str) -> None:
    title = f"{plan.source.name} {plan.model.name}, {plan.objective.name}, seed {seed}"
    about = {
        "task": "pretrain",
        "dataset": plan.source.name,
        "model": plan.model.name,
        "objective": plan.objective.name,
        "seed": seed,
        "configuration": plan.name,
        "parameters": plan.parameters,
        "generated": plan.dataset.generated,
        "nodes": len(plan.corpus.seen),
        "encoder": plan.encoder,
        "device": plan.device,
    }
    recording = Recording(plan.config, plan.settings, wandb_mode, title, about)

    def save(outcome: tuple[LayeredModel, Result]) -> Result:
        recording.folder.write_encoder(outcome[0].encoder_state(), torch.from_numpy(plan.corpus.seen))
        return outcome[1]

    result = recording.once(lambda log, progress: plan.train(seed, log, title, progress), save)
    figures = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in result.items() if name.startswith("valid_"))
    say(f"{title}{' (generated)' * plan.dataset.generated}: epoch {result['best_epoch']}, {', '.join(figures)}")
    say("To start from this encoder, train with the same settings and pretrained=<this folder>:")
    print(recording.folder.path)
