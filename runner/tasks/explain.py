"""Draw what a saved run's model has learnt."""

from typing import Any

import matplotlib

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.settings import Settings
from farhop.runner.explain import attention, influence, positions
from farhop.runner.explain.picture import STYLE
from farhop.runner.inference.trained_run import SavedRun
from farhop.runner.storage.tracking import Tracker, choose_mode


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    if len(settings.checkpoint) != 1:
        raise FarhopError("task=explain needs checkpoint=<a finished run's folder>.")
    (checkpoint,) = settings.checkpoint
    wandb_mode = choose_mode(settings.wandb)
    saved = SavedRun(checkpoint, config)
    recipe, folder = saved.recipe, checkpoint / "explain"
    if not recipe.model.takes("num_features"):
        raise FarhopError(f"{recipe.model.name} reads no features, so there is nothing to draw. Choose another run.")
    node = influence.chosen_node(saved)
    subject = f"{recipe.model.name} on {recipe.source.name}" + " (generated)" * recipe.dataset.generated

    folder.mkdir(exist_ok=True)
    group = str(saved.result.get("configuration"))
    name = f"{checkpoint.resolve().name}_explain"
    tracker, status = Tracker(settings.wandb, wandb_mode, folder, group, recipe.config, "explain", name), "failed"
    try:
        with matplotlib.rc_context(STYLE):
            for draw in (attention.draw, positions.draw, lambda saved: influence.draw(saved, node)):
                if picture := draw(saved):
                    path = picture.save(folder, subject)
                    tracker.log_picture(picture.name, path, picture.summary)
                    print(path)
        status = "finished"
    finally:
        tracker.finish({"status": status})
    say("Each picture has a PDF beside it, and its numbers as CSV and JSON.")
