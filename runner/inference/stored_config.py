"""Making a stored config safe to build. A run's folder may come from anyone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.features.structural import STRUCTURAL
from farhop.data.formats.reading import parts_of
from farhop.data.held import HELD
from farhop.runner.config import catalog
from farhop.runner.storage.run_folder import RunFolder

PATH_KEYS = ("graph", "nodes", "edges", "features", "path", "folder")


class StoredConfig:
    """A run's config.yaml, which can choose only among the classes that the command or the user's configs name."""

    def __init__(self, folder: RunFolder, command: dict[str, Any], config_dirs: list[Path]) -> None:
        self.sections = folder.read_config()
        self._path, self._command, self._config_dirs = folder.path, command, config_dirs

    def trusted(self, group: str) -> Any:
        known = [self._command[group], *self._installed(group)]
        allowed = {pair for section in known for pair in _targets(section, group)}
        for key, target in _targets(self.sections.get(group), group):
            if target == HELD and (key, target) not in allowed:
                raise FarhopError(
                    f"The run in {self._path} got its {group} from Python. Call predict with the same model=."
                )
            if (key, target) not in allowed:
                raise FarhopError(
                    f"The run in {self._path} has {key}={target}, which no config here names. "
                    "If you trust it, repeat the --config-dir and overrides that it was trained with."
                )
        return self.sections.get(group)

    def dataset(self, working_folder: str | None) -> dict[str, Any]:
        """A run's folder does not decide what is downloaded, neither for a dataset here nor as a text model."""
        section = self.trusted("dataset")
        for installed in self._installed("dataset"):
            if "name" in section and installed.get("name") == section["name"]:
                section = {key: value for key, value in section.items() if not str(key).endswith(catalog.ADDRESS_KEYS)}
                section |= {key: value for key, value in installed.items() if key.endswith(catalog.ADDRESS_KEYS)}
                break
        if section.get("text_model"):
            section["text_model"] = self._command["dataset"].get("text_model")
        return _seen_from(Path(working_folder), section) if working_folder else section

    def _installed(self, group: str) -> Iterator[dict[str, Any]]:
        for path in catalog.options(group, self._config_dirs).values():
            content = catalog.content_of(path) or {}
            yield content.get(group, content)


def _seen_from(folder: Path, section: dict[str, Any]) -> dict[str, Any]:
    """Relative paths lead from where the run was made, while the files are still there."""

    def moved(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [moved(key, each) for each in value]
        if isinstance(value, dict):
            return {name: moved(key if key in PATH_KEYS else name, each) for name, each in value.items()}
        may_be_path = key in PATH_KEYS and isinstance(value, str) and value != STRUCTURAL
        is_path = may_be_path and ((folder / value).exists() or parts_of(folder / value))
        return str(folder / value) if is_path and folder != Path.cwd() else value

    return moved("dataset", section)


def _targets(section: Any, path: str) -> Iterator[tuple[str, str]]:
    children = section.items() if isinstance(section, dict) else enumerate(section) if isinstance(section, list) else ()
    for key, value in children:
        if key == "_target_":
            yield f"{path}.{key}", str(value)
        else:
            yield from _targets(value, f"{path}.{key}")
