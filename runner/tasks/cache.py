"""List or clear the cache."""

from typing import Any

from farhop.data.errors import size_text
from farhop.runner.config.settings import Settings
from farhop.runner.process.terminal import print_table


def show(config: dict[str, Any]) -> None:
    cache = Settings.parse(config).workspace().cache
    rows = [(entry.name, entry.description, entry.size) for entry in cache.listing()]
    for path in sorted(cache.downloads.glob("*")):
        size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
        rows.append((f"downloads/{path.name}", "downloaded", size))
    print_table(["entry", "holds", "size"], [(*row[:2], size_text(row[2])) for row in rows], right_aligned=1)
    print(f"{size_text(sum(row[2] for row in rows))} in {cache.root}")


def clear(config: dict[str, Any]) -> None:
    cache = Settings.parse(config).workspace().cache
    removed = cache.clear()
    print(f"Removed {len(removed)} entries, {size_text(sum(entry.size for entry in removed))}, from {cache.root}")
    if busy := cache.names():
        print(f"Kept {len(busy)} that a running job is writing.")
    print(f"Downloads are kept in {cache.downloads}")
