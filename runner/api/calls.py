"""Training, sweeping, predicting and comparing, with the settings of the command line."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError, is_machine_failure
from farhop.data.progress import say
from farhop.runner.api.given_model import Model, overrides_for
from farhop.runner.api.job import Folder, job, sweep_of
from farhop.runner.config import catalog
from farhop.runner.config.arguments import key_of_override, quoted, written

if TYPE_CHECKING:
    from pandas import DataFrame

    from farhop.runner.api.predictor import Predictor

Result = dict[str, Any]


def run(
    graph: Any,
    *overrides: str,
    nodes: Any = None,
    features: Any = None,
    labels: Any = None,
    train: Any = None,
    valid: Any = None,
    test: Any = None,
    model: Model = None,
    config_dir: Folder = None,
) -> list[Result]:
    """Trains on `graph`, and returns each seed's result.json with the run's `folder` added.

    With `task=predict` and a `checkpoint`, it returns one result, whose `folder` holds the predictions.

    Args:
        graph: A pandas or Polars frame of edges, a NetworkX graph, a DGLGraph, a PyG `Data`, a DGL or PyG dataset of
            one graph, edges of shape (E, 2) or (2, E), a SciPy sparse adjacency matrix, or a `Dataset`. None takes
            the `dataset` that the overrides choose.
        overrides: As on the command line, such as "model=gcn" or "runs=3".
        nodes: A frame with the nodes' ids, labels and features. It is read as `dataset=table` reads a file, under the
            same `dataset.*` settings, and so are a NetworkX graph's attributes. Both this and `graph` may be a
            dict of several frames by name.
        features: Shape (N, F). With `nodes`, it may be a further frame with the ids.
        labels: N class numbers or names, or zeros and ones of shape (N, C). None, NaN or -1 marks a node to predict.
            Numbers with fractions, or any with "dataset.target_kind=number", are regressed. There -1 is a value.
        train, valid, test: Node ids or masks. Masks of shape (N, K) are K splits, which the seeds take in turn.
            Without them a stratified split is drawn.
        model: A torch module's class, or a function that builds one. It gets overrides such as "model.hidden=64".
        config_dir: A folder of your own configs and code, as `--config-dir`.

    A DGL or PyG graph's own features, labels and masks stand in for those that are not given.

    Raises:
        FarhopError: For a mistake in the settings or the data.
    """
    from farhop.runner.api.given import Given

    given = Given.of(
        graph, overrides, model, nodes=nodes, features=features, labels=labels, train=train, valid=valid, test=test
    )
    with job([*overrides_for(model, overrides), *given.overrides], config_dir, given.objects) as config:
        if config["task"]["_target_"] == catalog.PREDICT_TASK:
            from farhop.runner.tasks.predict import predict

            return [predict(config).record]
        return _with_cautions(_train(config))


def fit(
    graph: Any,
    *overrides: str,
    nodes: Any = None,
    features: Any = None,
    labels: Any = None,
    train: Any = None,
    valid: Any = None,
    test: Any = None,
    label: str | None = None,
    id: str | None = None,
    model: str | Model = None,
    trick: str | Sequence[str] | None = None,
    metric: str | None = None,
    minutes: float | None = None,
    runs: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    output: Folder = None,
    config_dir: Folder = None,
    **settings: Any,
) -> "Predictor":
    """Trains as `run` does, on the same kinds of graph, and returns the model with that graph.

    Args:
        label, id: Columns of `nodes`, if they are not obvious.
        model: One of farhop's by name, or your module's class. The default is "gamlp".
        minutes: The time of `model="auto"`.
        runs: The number of seeds, whose predictions are averaged.
        settings: Any other, with two underscores for each dot: `train__epochs=50` is "train.epochs=50".
    """
    from farhop.runner.api.given import Given
    from farhop.runner.api.predictor import Predictor

    name, own = (model, None) if isinstance(model, str) else (None, model)
    common: dict[str, Any] = {"model": name, "trick": trick, "dataset.label": label, "dataset.id": id}
    common |= {"model.minutes": minutes, "metric": metric}
    common |= {"runs": runs, "seed": seed, "device": device, "output": output}
    named = {key: each for key, each in common.items() if each is not None} | settings
    words = [*(f"{key.replace('__', '.')}={written(value)}" for key, value in named.items()), *overrides]
    given = Given.of(
        graph, words, own, nodes=nodes, features=features, labels=labels, train=train, valid=valid, test=test
    )
    with job([*overrides_for(own, words), *given.overrides], config_dir, given.objects) as config:
        if not (results := _with_cautions(_train(config))):
            raise FarhopError("dry_run=true trains nothing, so there is no predictor.")
        return Predictor.of([each["folder"] for each in results], config, given.objects, config_dir)


def grid(graph: Any, *overrides: str, model: Model = None, config_dir: Folder = None, **data: Any) -> "DataFrame":
    """Trains every combination, as `farhop -m` does, and writes the report. Returns the table of report.csv.

    The arguments are those of `run`, and an override may list values, as in "model=gcn,gamlp". A combination that fails
    gets a row with its `error`. If all do, the first error is raised.
    """
    import pandas as pd

    from farhop.runner.api.given import Given
    from farhop.runner.report.cells import records_of
    from farhop.runner.report.grid_cells import cells_of
    from farhop.runner.report.publish import log_table, report_of_grid, settings_in, write_files
    from farhop.runner.report.results import Failure, Run
    from farhop.runner.report.table import Table
    from farhop.runner.report.terminal import print_failures

    given, combinations = Given.of(graph, overrides, model, **data), sweep_of(overrides_for(model, overrides))
    # A mistake shows before any training.
    for words in combinations[1:]:
        with job([*words, *given.overrides], config_dir):
            pass
    done: list[tuple[list[str], list[Run], str | None]] = []
    with job([*combinations[0], *given.overrides], config_dir) as first:
        settings, output = settings_in(first), Path(str(first["output"])).expanduser()
        for words in combinations:
            try:
                with job([*words, *given.overrides], config_dir, given.objects) as config:
                    done.append((words, [Run.of(each, each["folder"].parent) for each in _train(config)], None))
            except FarhopError as error:
                if first["fail_fast"] or is_machine_failure(error):
                    raise
                done.append((words, [], str(error)))
        cells = cells_of(done)
        runs = [run for cell in cells for run in cell.runs]
        failures = [Failure(cell.name, cell.error) for cell in cells if cell.error]
        if not runs:
            raise FarhopError(failures[0][1] if failures else "dry_run=true trains nothing, so there is no table.")
        folders = [Path(config_dir).absolute()] if config_dir else []
        report = report_of_grid(runs, failures, Table(cells), settings, folders)
        write_files(report, output)
        log_table(report, output, first["wandb"])
    print_failures(report, f"{len(failures)} of {len(combinations)} combinations failed:")
    return pd.DataFrame(records_of(report))


def predict(
    graph: Any, runs: Any, *overrides: str, model: Model = None, config_dir: Folder = None, **data: Any
) -> "DataFrame":
    """The `prediction` and `confidence` of every node, indexed by its id. Several runs are averaged.

    Args:
        graph: As in `run`, and so are the other keywords. It may have grown. None takes the run's own files.
        model: The one that `run` was given, if any.
        runs: What `run` returned, one of those results, or runs' folders.
        overrides: Those of `task=predict`. "predict.probabilities=true" adds a column for each class.
    """
    from farhop.runner.api.given import Given
    from farhop.runner.api.predictions import predictions_frame
    from farhop.runner.tasks import predict as task

    several: Iterable[Any] = [runs] if isinstance(runs, Mapping | str | os.PathLike) else runs
    folders = ",".join(quoted(each["folder"] if isinstance(each, Mapping) else each) for each in several)
    given = Given.of(graph, overrides, model, **data)
    with job(
        ["task=predict", f"checkpoint=[{folders}]", *overrides_for(model, overrides), *given.overrides],
        config_dir,
        given.objects,
    ) as config:
        _, dataset, scores = task.predict(config)
    return predictions_frame(dataset, scores, given.objects, config["predict"]["probabilities"])


def compare(*overrides: str, config_dir: Folder = None) -> "DataFrame":
    """Reports on the finished runs in `output`, as `task=report` does. Returns the table of report.csv."""
    import pandas as pd

    from farhop.runner.report.cells import records_of
    from farhop.runner.tasks.report import publish, report_on

    with job(["task=report", *overrides], config_dir) as config:
        publish(report := report_on(config), config)
    return pd.DataFrame(records_of(report))


def load_dataset(name: str, *overrides: str, config_dir: Folder = None) -> Dataset:
    """What `dataset=<name>` loads, with its published splits.

    If the overrides set `split` or `transform`, it is split and transformed as for the run of their `seed`.
    """
    from farhop.data.sparse_features import dense
    from farhop.runner.runs.setup import Setup
    from farhop.runner.runs.spec import Spec

    with job([f"dataset={name}", *overrides], config_dir) as config:
        spec = Spec.parse(config)
        dataset = spec.source.load(spec.settings.workspace())
        if any(key_of_override(word).startswith(("split", "transform")) for word in overrides):
            setup = Setup.of(spec, dataset)
            # The other fixed splits would test on nodes whose labels have noise.
            dataset = setup.dataset.unchecked(fixed_splits=(), inductive=bool(setup.protocol.inductive))
    return dataset.unchecked(features=dense(dataset.features))


def _with_cautions(results: list[Result]) -> list[Result]:
    from farhop.runner.report.cautions import cautions_of, use_of_the_graph
    from farhop.runner.report.intervals import interval_text
    from farhop.runner.report.results import Run
    from farhop.runner.report.rows import rows_of

    for row in rows_of([Run.of(result, result["folder"].parent) for result in results]):
        if ends := interval_text(row):
            metric, tested = row.first.metric, row.first.split["test"]
            say(f"With {tested:,} test nodes, the 95% interval of the test {metric.name} is {ends}{metric.unit}.")
        for caution in filter(None, [use_of_the_graph(row), *cautions_of(row)]):
            say(caution)
    return results


def _train(config: dict[str, Any]) -> list[Result]:
    from farhop.runner.config.keys import run_name
    from farhop.runner.tasks import train

    if config["task"]["_target_"] != catalog.TRAIN_TASK:
        raise FarhopError("farhop.runner.run takes task=train or predict. Other tasks need the command line.")
    output = Path(str(config["output"])).expanduser()
    return [result | {"folder": output / run_name(result)} for result in train.run(config)]
