"""Draw what a saved run's model has learnt."""

from functools import partial
from typing import Any

import matplotlib

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.summary import marked
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.explain import attention, columns, influence, positions
from farhop.runner.explain.picture import STYLE
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.files import locked
from farhop.runner.storage.tracking import Tracker, choose_mode
from farhop.runner.training.learner import is_boosted


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    if len(settings.checkpoint) != 1:
        raise FarhopError("task=explain needs checkpoint=<a finished run's folder>.")
    (checkpoint,) = settings.checkpoint
    wandb_mode = choose_mode(settings.wandb)
    trained = TrainedRun(checkpoint, config, Invocation.current())
    if trained.result.get("members"):
        raise FarhopError(f"An ensemble is explained member by member. Give a folder in {checkpoint}/members.")
    restored = trained.restore_to_explain()
    spec, folder = restored.configuration.spec, checkpoint / "explain"
    if not spec.model.reads_features:
        raise FarhopError(f"{spec.model.name} reads no features, so there is nothing to draw. Choose another run.")
    draws = [attention.draw, positions.draw, columns.draw]
    if not is_boosted(restored.model):
        draws.append(partial(influence.draw, chosen=influence.chosen_node(restored)))
    elif settings.explain.model_dump(exclude_none=True):
        raise FarhopError(f"{spec.model.name} has no gradients, so no node's influence is drawn. Leave out explain.*")
    subject = f"{spec.model.name} on {marked(spec.source.name, restored.dataset.generated)}"

    group = str(trained.result.get("configuration"))
    name = f"{checkpoint.resolve().name}_explain"
    with (
        locked(folder),
        Tracker(settings.wandb, wandb_mode, folder, group, spec.config, "explain", name) as tracker,
        matplotlib.rc_context(STYLE),
    ):
        for draw in draws:
            if picture := draw(restored):
                path = picture.save(folder, subject, restored.dataset.node_ids)
                tracker.log_picture(picture.name, path, picture.summary)
                print(path)
    say("Each picture has a PDF beside it, and its numbers as CSV and JSON.")
