"""Composing a sweep's configs. Hydra would read and merge the same files again for every job."""

import copy
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig


class RememberingLoader(ConfigLoaderImpl):
    """Reads each file once, and merges each choice of groups once. All jobs of a sweep have one search path."""

    def __init__(self, loader: Any) -> None:
        super().__init__(loader.get_search_path())
        self._files: Any = None
        self._merged: dict[str, DictConfig] = {}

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
