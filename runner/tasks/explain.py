"""Draw what a saved run's model has learnt."""

from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib

from farhop.data.errors import FarhopError
from farhop.data.eviction import leaving_no_entries
from farhop.data.progress import say
from farhop.data.summary import marked
from farhop.runner.config.settings import ExplainSettings, Settings
from farhop.runner.explain import attention, columns, influence, positions, reasons
from farhop.runner.explain.picture import STYLE, Picture
from farhop.runner.inference.saved_predictor import is_saved, opened
from farhop.runner.inference.served_run import ServedRun
from farhop.runner.inference.trained_run import Restored
from farhop.runner.process.files import locked
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.tracking import Tracker, choose_mode
from farhop.runner.training.learner import is_boosted


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    if len(settings.checkpoint) != 1:
        raise FarhopError("task=explain needs checkpoint=<a finished run's folder>.")
    (checkpoint,) = settings.checkpoint
    wandb_mode = choose_mode(settings.wandb)
    served = next(iter(opened([checkpoint], config | {"device": "cpu"})[1]))
    trained, dataset, folder = served.run, served.graph.dataset, checkpoint / "explain"
    # A predictor's graph may have grown, and the other pictures need the run's own.
    restored = None if is_saved(checkpoint) else trained.restore_to_explain(dataset)
    draws = _draws(served, restored, settings.explain)
    spec = Spec.parse(trained.config)
    subject = f"{spec.model.name} on {marked(spec.source.name, dataset.generated)}"

    group = str(trained.result.get("configuration"))
    name = f"{checkpoint.resolve().name}_explain"
    with (
        locked(folder),
        Tracker(settings.wandb, wandb_mode, folder, group, spec.config, "explain", name) as tracker,
        matplotlib.rc_context(STYLE),
        leaving_no_entries(),
    ):
        for draw in draws:
            if picture := draw():
                path = picture.save(folder, subject, dataset.node_ids)
                tracker.log_picture(picture.name, path, picture.summary)
                print(path)
    say("Each picture has a PDF beside it, and its numbers as CSV and JSON.")


def _draws(served: ServedRun, run: Restored | None, wanted: ExplainSettings) -> list[Callable[[], Picture | None]]:
    """One node's reasons take many predictions, so they are drawn where they are asked for or nothing else is."""
    has_own = run is not None and run.configuration.spec.model.reads_features and not served.run.result.get("members")
    draws: list[Callable[[], Picture | None]] = []
    word = wanted.node if wanted.id is None else wanted.id
    if run is None and word is None:
        raise FarhopError("A saved predictor is explained node by node. Add explain.id=<a node's id>.")
    chosen = influence.chosen_node(run) if run else influence.Chosen(served.graph.number_of(word), str(word))
    if run and has_own:
        draws += [partial(each.draw, run) for each in (attention, positions, columns)]
        draws += [] if is_boosted(run.model) else [partial(influence.draw, run, chosen)]

    def draw_reasons() -> Picture:
        dataset, inputs = served.graph.dataset, served.run.inputs
        classes = (inputs and inputs.class_names) or list(map(str, range(dataset.num_classes)))
        return reasons.draw(reasons.reasons(served, chosen.node), dataset.id_of(chosen.node), classes)

    is_answered = chosen.node < served.graph.dataset.graph.num_classified and served.run.inputs
    return draws + [draw_reasons] * bool(is_answered and (word is not None or not has_own))
