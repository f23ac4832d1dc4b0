"""Pre-train one encoder for each of consecutive seeds."""

from typing import Any

import torch

from farhop.data.progress import say
from farhop.data.summary import marked
from farhop.runner.config.code_record import skipped_line
from farhop.runner.config.keys import run_name
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import repeatable, threaded
from farhop.runner.runs.pretraining import Pretraining
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.recorder import Recorder, Save
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import Log, RunFolder
from farhop.runner.storage.tracking import choose_mode


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    wandb_mode, dataset = choose_mode(settings.wandb), None
    with repeatable(settings.deterministic), threaded(settings.threads):
        for seed in range(settings.seed, settings.seed + settings.runs):
            pretraining = Pretraining({**config, "seed": seed}, dataset)
            dataset = pretraining.dataset
            _run_seed(pretraining, seed, wandb_mode)


def _run_seed(pretraining: Pretraining, seed: int, wandb_mode: str) -> None:
    title = f"{pretraining.spec.source.name} {pretraining.spec.model.name}, {pretraining.objective.name}, seed {seed}"
    about = {
        "task": "pretrain",
        "dataset": pretraining.spec.source.name,
        "model": pretraining.spec.model.name,
        "objective": pretraining.objective.name,
        "seed": seed,
        "configuration": pretraining.name,
        "parameters": pretraining.parameters,
        "generated": pretraining.dataset.generated,
        "nodes": len(pretraining.corpus.seen),
        "encoder": pretraining.encoder,
        "device": pretraining.device,
    }
    spec, folder = pretraining.spec, RunFolder(pretraining.spec.settings.output / run_name(about))
    components = [spec.model, pretraining.objective, *spec.optimisation.components, *spec.transforms.components]
    recorder = Recorder(folder, spec.config, spec.settings, about, components, wandb_mode)

    def work(log: Log, autosave: Autosave) -> Save:
        model, figures = pretraining.train(seed, log, title, autosave)

        def save(new: RunFolder) -> Result:
            new.write_encoder(model.encoder_state(), torch.from_numpy(pretraining.corpus.seen))
            return figures

        return save

    result = recorder.once(work)
    if result.get("skipped"):
        say(skipped_line(title, [result]))
    figures = (f"{name.replace('_', ' ')} {value:.4g}" for name, value in result.items() if name.startswith("valid_"))
    say(f"{marked(title, pretraining.dataset.generated)}: epoch {result['best_epoch']}, {', '.join(figures)}")
    say("To start from this encoder, train with the same settings and pretrained=<this folder>:")
    print(recorder.folder.path)
