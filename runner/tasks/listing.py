"""List what can be chosen."""

from typing import Any

from farhop.runner.config import catalog
from farhop.runner.config.invocation import Invocation
from farhop.runner.process.terminal import print_table

GROUPS = (
    "dataset",
    "split",
    "transform",
    "model",
    "trick",
    "optimizer",
    "scheduler",
    "objective",
    "experiment",
    "task",
)


def run(config: dict[str, Any]) -> None:
    for group in GROUPS:
        options = catalog.options(group, Invocation.current().config_dirs)
        print_table([f"{group}=", ""], [(name, catalog.description(path)) for name, path in options.items()])
        print()
