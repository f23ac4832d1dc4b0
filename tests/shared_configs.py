"""Composing would take a quarter of the tests' time, so a test process reads and merges the built-in configs once."""

from farhop.runner.config.composing import RememberingLoader

_first_with_path = {}


class SharingLoader(RememberingLoader):
    """A folder of configs may change between commands, so a search path with one shares nothing."""

    def _parse_overrides_and_create_caching_repo(self, config_name, overrides):
        sources = tuple((source.scheme(), source.path) for source in self.get_sources())
        has_folder = "file" in dict(sources) or any("hydra.searchpath" in word for word in overrides)
        first = self if has_folder else _first_with_path.setdefault(sources, self)
        self._files, self._merged = first._files, first._merged
        return super()._parse_overrides_and_create_caching_repo(config_name, overrides)
