"""Train one configuration over consecutive seeds."""

import time
from datetime import datetime, timezone
from typing import Any

from farhop.data.progress import say
from farhop.runner.hardware import MemoryMeter, describe_machine, repeatable, versions
from farhop.runner.mistakes import explain
from farhop.runner.recipe import Recipe
from farhop.runner.run_folder import RunFolder
from farhop.runner.settings import Settings
from farhop.runner.tracking import Tracker, choose_mode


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


def _run_seed(recipe: Recipe, seed: int, wandb_mode: str) -> dict[str, Any]:
    settings = recipe.settings
    folder = RunFolder(settings.output / f"{recipe.name}_seed{seed}")
    title = " ".join([recipe.source.name, "+".join([recipe.model.name, *recipe.stack.names]) + ",", f"seed {seed}"])

    def is_done() -> bool:
        has_all_files = folder.predictions.exists() or not settings.predictions
        return folder.finished_result() is not None and has_all_files and not settings.rerun

    if not is_done():
        # Seeds with one split share it, so it is outside any run's time, and a refusal leaves no folder behind.
        recipe.prepare_data()
        with folder.lock():
            if not is_done():
                return _train(recipe, seed, folder, title, wandb_mode)
    say(f"{title}: already finished, so skipped (rerun=true runs it again)")
    return folder.finished_result() or {}


def _train(recipe: Recipe, seed: int, folder: RunFolder, title: str, wandb_mode: str) -> dict[str, Any]:
    config = {**recipe.config, "seed": seed, "runs": 1}
    was_finished = folder.finished_result() is not None
    if not was_finished:
        folder.write_config(config)
    result = {"status": "failed", **_describe(recipe, seed)}
    tracker = Tracker(recipe.settings.wandb, wandb_mode, folder.path, recipe.name, config)
    try:
        with folder.metrics(keep_old=was_finished) as write_metrics, MemoryMeter(recipe.device) as memory:

            def log(metrics: dict[str, Any]) -> None:
                write_metrics(metrics)
                tracker.log(metrics)

            start = time.perf_counter()
            outcome = recipe.train(seed, log, title)
            seconds = time.perf_counter() - start
        folder.write_checkpoint(outcome.model, outcome.pseudo_labels)
        folder.write_scores(outcome.scores)
        if recipe.settings.predictions:
            folder.write_predictions(outcome.scores)
        measured = {
            "status": "finished",
            "valid": outcome.valid,
            "test": outcome.test,
            "stages": outcome.stages,
            "seconds": round(seconds, 3),
            "peak_memory_bytes": memory.peak,
            "peak_gpu_memory_bytes": memory.gpu_peak,
        }
        result = folder.write_result(result | measured)
        return result
    except BaseException as error:
        result["error"] = explain(error) or repr(error)
        if not was_finished:
            folder.write_result(result)
        raise
    finally:
        tracker.finish(result)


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
        "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "device": recipe.device,
        "hardware": describe_machine(recipe.device),
        "versions": versions(),
    }
