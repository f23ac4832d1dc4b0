"""Composing many configs. Hydra would read and merge the same files again for every job or member."""

import copy
import uuid
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig


class RememberingLoader(ConfigLoaderImpl):
    """Reads each file once, and merges each choice of groups once. All that it composes has one search path."""

    def __init__(self, config_search_path: Any) -> None:
        super().__init__(config_search_path)
        self._name = uuid.uuid4().hex
        self._files: Any = None
        self._merged: dict[str, DictConfig] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets no remembered configs with each job, and keeps its own from job to job."""
        return _in_worker, (vars(self) | {"_files": None, "_merged": {}},)

    def _parse_overrides_and_create_caching_repo(self, config_name: str | None, overrides: list[str]) -> Any:
        if self._files is None:
            _, self._files = super()._parse_overrides_and_create_caching_repo(config_name, overrides)
        return OverridesParser.create().parse_overrides(overrides), self._files

    def _compose_config_from_defaults_list(self, defaults: list[Any], repo: Any) -> DictConfig:
        if (key := repr([(default.config_path, default.package) for default in defaults])) not in self._merged:
            # Merging takes the files' nodes over, so it gets copies.
            copies = copy.copy(repo)
            copies.load_config = lambda config_path: copy.deepcopy(repo.load_config(config_path))
            self._merged[key] = super()._compose_config_from_defaults_list(defaults, copies)
        return copy.deepcopy(self._merged[key])


_of_workers: dict[str, RememberingLoader] = {}


def _in_worker(state: dict[str, Any]) -> RememberingLoader:
    if state["_name"] not in _of_workers:
        _of_workers.clear()
        vars(_of_workers.setdefault(state["_name"], object.__new__(RememberingLoader))).update(state)
    return _of_workers[state["_name"]]
