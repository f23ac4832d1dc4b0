"""Loading and preparing data only after the memory and disk that a job needs have been checked."""

from dataclasses import replace
from typing import Any

from farhop.data.arrays import placeholder
from farhop.data.dataset import Dataset
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.spec import Spec


def load_dataset(spec: Spec, will_train: bool = True) -> Dataset:
    """Without `will_train`, only the preparation has to fit."""

    def preflight(placeholders: Dataset, disk: int) -> None:
        if placeholders.features is not None and spec.settings.features.scaling != "none":
            disk += placeholders.features.nbytes
        dated = replace(placeholders, read_times=lambda: placeholder((placeholders.graph.num_nodes,), float))
        configuration = on_placeholders(spec, dated, {"kind": "public"})
        if will_train:
            configuration.require_memory()
        configuration.problem.workspace.cache.require_space(configuration.estimate.disk + disk, "Preparing the data")

    return spec.source.load(replace(spec.settings.workspace(), preflight=preflight))


def on_placeholders(spec: Spec, dataset: Dataset, split: dict[str, Any]) -> Configuration:
    """For a dataset that has only its sizes. It cannot be scaled, scored, or split by class or date."""
    plain = {"features": {**spec.config["features"], "scaling": "none"}, "split": split}
    return Configuration.of(spec.with_config(spec.config | plain).for_sizes_alone(), dataset)
