"""The dataset's config: a loader, and `dataset.features` and `dataset.append`, which every dataset takes."""

import copy
from dataclasses import replace
from typing import Annotated, Any

from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.features.appended import Appended, with_appended
from farhop.data.features.replacement import with_features
from farhop.data.features.structural import STRUCTURAL
from farhop.data.tables.settings import CellSettings
from farhop.data.workspace import Workspace
from farhop.runner.config.components import Component
from farhop.runner.config.validation import OneOrList, StrictSettings, checked

OWN_LOADERS = tuple(f"farhop.data.loaders.{name}." for name in ("table", "dgl_csv", "arrays"))


class _Appending(StrictSettings):
    """`dataset.append`."""

    append: Annotated[list[Appended], OneOrList]


class DatasetSource:
    """Loads the configured dataset. A loader that takes `features` or `append` itself is left to act on it."""

    def __init__(self, section: Any) -> None:
        self._loader = Component(section, "dataset", handled=("features", "append"))
        self.name = self._loader.name
        self._features = section.get("features")
        kinds = None if self._loader.takes("append") else section.get("append")
        self.appended = checked(_Appending, {"append": kinds or []}, "dataset").append

    def load(self, workspace: Workspace, encoding: Encoding | None = None) -> Dataset:
        """With a run's `encoding`, tables are read as that run read its own."""
        if self.appended:
            dataset = with_appended(self._read(replace(workspace, preflight=None), encoding), self.appended, workspace)
        else:
            dataset = copy.copy(self._read(workspace, encoding))
        vars(dataset)["is_own"] = self._is_own(dataset)
        return dataset

    def _is_own(self, dataset: Dataset) -> bool:
        """A user's arrays that have a split and no node to predict are a benchmark, such as PyG's Cora."""
        if self._loader.built_in and not self._loader.target_name.startswith(OWN_LOADERS):
            return False
        is_split = dataset.has_split or bool(dataset.fixed_splits)
        is_table = isinstance(self._loader.target, type) and issubclass(self._loader.target, CellSettings)
        return is_table or not (is_split and dataset.is_labelled(slice(dataset.graph.num_classified)).all())

    def _read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        replaces = self._features is not None and not self._loader.takes("features")
        # A preflight would judge the features that are about to be replaced.
        dataset = self._loader(workspace=replace(workspace, preflight=None) if replaces else workspace)
        if isinstance(dataset, CellSettings):
            return dataset.read(workspace, encoding)
        if not isinstance(dataset, Dataset):
            raise FarhopError("dataset._target_ must return a farhop.data.Dataset.")
        if replaces or (self._features == STRUCTURAL and dataset.features is None):
            return with_features(dataset, str(self._features), workspace)
        return dataset
