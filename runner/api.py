"""Running a configuration from Python, on a graph in memory."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from farhop.data.errors import FarhopError
from farhop.runner.config import catalog
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.errors import explain_config_error
from farhop.runner.config.experiments import apply_group_overrides, blaming_overrides
from farhop.runner.config.identity import run_name
from farhop.runner.config.invocation import Invocation, as_job


def run(
    graph: Any,
    *overrides: str,
    features: Any = None,
    labels: Any = None,
    train: Any = None,
    valid: Any = None,
    test: Any = None,
) -> list[dict[str, Any]]:
    """Trains on `graph`, and returns each seed's result.json with the run's `folder` added.

    With `task=predict` and a `checkpoint`, it returns one result, whose `folder` holds the predictions.

    Args:
        graph: A DGLGraph, edges of shape (E, 2) or (2, E), a SciPy sparse adjacency matrix, or a `Dataset`.
        overrides: As on the command line, such as "model=gcn" or "runs=3".
        features: Shape (N, F).
        labels: N class numbers or names, or zeros and ones of shape (N, C). None, NaN or -1 marks a node to predict.
        train, valid, test: Node ids or masks. Without them a stratified split is drawn.

    A DGLGraph's node data `feat`, `label`, `train_mask`, `val_mask` and `test_mask` stand in for what is not given.

    Raises:
        FarhopError: For a mistake in the settings or the data.
    """
    # Imported late, because the command line imports this package, and must answer before torch has loaded.
    from farhop.data.loaders.arrays import holding
    from farhop.runner.tasks import predict
    from farhop.runner.tasks import train as training

    arrays = {"features": features, "labels": labels, "train": train, "valid": valid, "test": test}
    with ExitStack() as stack:
        try:
            composed = stack.enter_context(as_job([*map(for_hydra, overrides), "dataset=arrays"]))
            apply_group_overrides(composed, Invocation.current())
            config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        except (HydraException, OmegaConfBaseException) as error:
            raise FarhopError(explain_config_error(error)) from error
        stack.enter_context(holding(graph, arrays))
        stack.enter_context(blaming_overrides(config, Invocation.current()))
        if config["task"]["_target_"] == catalog.PREDICT_TASK:
            return [predict.predict(config)]
        if config["task"]["_target_"] != catalog.TRAIN_TASK:
            raise FarhopError("farhop.runner.run takes task=train or predict. Other tasks need the command line.")
        output = Path(str(config["output"])).expanduser()
        return [result | {"folder": output / run_name(result)} for result in training.run(config)]
