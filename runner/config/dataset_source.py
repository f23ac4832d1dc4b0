"""The dataset's config: a loader, and `dataset.features`, `append` and `scale_features`, which every dataset takes."""

import copy
from dataclasses import replace
from typing import Annotated, Any

from farhop.data.dataset import Dataset, Reading
from farhop.data.errors import FarhopError
from farhop.data.features.appended import Appended, with_appended
from farhop.data.features.own_matrices import is_of_matrices, with_fitted_scales, with_scales
from farhop.data.features.replacement import with_features
from farhop.data.features.structural import STRUCTURAL
from farhop.data.tables.settings import CellSettings
from farhop.data.workspace import Workspace
from farhop.runner.config.components import Component
from farhop.runner.config.validation import OneOrList, StrictSettings, checked

OWN_LOADERS = tuple(f"farhop.data.loaders.{name}." for name in ("table", "dgl_csv", "arrays"))
TABLES = "farhop.data.loaders.table.Tables"
USERS_LOADERS = (*OWN_LOADERS, "farhop.data.loaders.ogb_folder.")


class _Shared(StrictSettings):
    """`dataset.append` and `dataset.scale_features`."""

    append: Annotated[list[Appended], OneOrList]
    scale_features: bool


class DatasetSource:
    """Loads the configured dataset. A loader that takes `features` or `append` itself is left to act on it."""

    def __init__(self, section: Any) -> None:
        self._loader = Component(section, "dataset", ("run_encoding",), ("features", "append", "scale_features"))
        self.name = self._loader.name
        self._features = section.get("features")
        kinds = None if self._loader.takes("append") else section.get("append")
        self.is_users = not self._loader.built_in or self._loader.target_name.startswith(USERS_LOADERS)
        given = {"append": kinds or [], "scale_features": section.get("scale_features", self.is_users)}
        shared = checked(_Shared, given, "dataset")
        self.appended, self._is_scaled = shared.append, shared.scale_features

    def load(self, workspace: Workspace, encoding: Reading = "fit") -> Dataset:
        """With a run's `encoding`, the data is read as that run read its own."""
        if self.appended:
            own = self._read(replace(workspace, preflight=None), encoding)
            width = len(own.column_names) * (not own.features_see_edges) if own.own_width is None else own.own_width
            dataset = with_appended(own, self.appended, workspace).unchecked(own_width=width)
        else:
            dataset = copy.copy(self._read(workspace, encoding))
        vars(dataset)["is_own"] = self._is_own(dataset)
        return dataset

    def tables(self) -> Any:
        """The settings of `dataset=table`, or None."""
        return self._loader() if self._loader.target_name == TABLES else None

    def _is_own(self, dataset: Dataset) -> bool:
        """A user's arrays that have a split and no node to predict are a benchmark, such as PyG's Cora."""
        if self._loader.built_in and not self._loader.target_name.startswith(OWN_LOADERS):
            return False
        is_split = dataset.has_split or bool(dataset.fixed_splits)
        is_table = isinstance(self._loader.target, type) and issubclass(self._loader.target, CellSettings)
        return is_table or not (is_split and dataset.is_labelled(slice(dataset.graph.num_classified)).all())

    def _read(self, workspace: Workspace, encoding: Reading) -> Dataset:
        replaces = self._features is not None and not self._loader.takes("features")
        # A preflight would judge the features that are about to be replaced.
        own = replace(workspace, preflight=None) if replaces else workspace
        dataset = self._loader(workspace=own, run_encoding=encoding)
        stored = None if encoding == "fit" else encoding
        if isinstance(dataset, CellSettings):
            if encoding == "fit" or (stored and not is_of_matrices(stored)):
                return dataset.read(workspace, stored)
            dataset = replace(dataset, scale_features=False).read(workspace, None)
        if not isinstance(dataset, Dataset):
            raise FarhopError("dataset._target_ must return a farhop.data.Dataset.")
        if self.is_users:
            # Their owner may have written to the arrays since they were checked and named.
            graph, matters = replace(dataset.graph), dataset.direction_matters
            matters = not (graph.undirected or graph.follows()) if matters is None else matters
            dataset = replace(dataset, graph=graph, direction_matters=matters)
        if replaces or (self._features == STRUCTURAL and dataset.features is None):
            dataset = with_features(dataset, str(self._features), workspace)
        if stored and is_of_matrices(stored):
            return with_scales(replace(dataset, hiding=None), stored, workspace)
        if encoding == "fit" and dataset.encoding is None and (self.is_users or self._is_scaled):
            return with_fitted_scales(dataset, workspace, self._is_scaled)
        return dataset
