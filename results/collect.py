"""Adds the runs of an output folder to one of the CSV files here, as one row for each command.

python results/collect.py outputs results/experiments.csv
"""

import csv
import json
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def stored_rows(path: Path) -> list[Row]:
    return read_rows(path) if path.exists() else []


def replace_rows(path: Path, rows: list[Row], key: Callable[[Row], Any]) -> None:
    """Those with the same key. The file is read only now, since other jobs may have finished beside this one."""
    replaced = set(map(key, rows))
    write_rows(path, sorted([row for row in stored_rows(path) if key(row) not in replaced] + rows, key=key))


def row_of(results: list[dict[str, Any]]) -> Row:
    """Of one configuration's seeds. Scores are fractions."""
    first = results[0]
    if [result["seed"] for result in results] != list(range(len(results))):
        raise SystemExit(f"The seeds of {first['configuration']} do not run from 0 without a gap.")
    typed = (re.sub(r"='([\w./]+)'$", r"=\1", word).removeprefix("++") for word in first["command"])
    words = sorted(word for word in typed if not word.startswith(("device=", "task=")))
    if not any(word.startswith("experiment=") for word in words):  # Whose tricks it would take away.
        words = [word for word in words if word != "trick=none"]
    row = {
        "command": shlex.join(["farhop", *words, f"runs={len(results)}"]),
        "hardware": first["hardware"]["gpu"] or first["hardware"]["cpu"],
        **{key: first[key] for key in ("dataset", "model", "metric")},
        "trick": "+".join(first["tricks"]) or "none",
        "seeds": str(len(results)),
    }
    for part in ("valid", "test"):
        scores = [result[part] for result in results]
        row |= {part: f"{fmean(scores):.5f}", f"{part}_deviation": f"{stdev(scores):.5f}" if scores[1:] else ""}
    return row | {"test_by_seed": " ".join(f"{result['test']:.4f}" for result in results)}


def main(output: Path, target: Path) -> None:
    groups = defaultdict(list)
    for path in output.glob("*/result.json"):
        if (result := json.loads(path.read_bytes()))["status"] == "finished":
            groups[result["configuration"]].append(result)
    new = [row_of(sorted(results, key=lambda result: result["seed"])) for results in groups.values()]
    # A new row replaces the one with the same command, whatever its number of seeds.
    rows = {row["command"].rpartition(" ")[0]: row for row in [*stored_rows(target), *new]}
    write_rows(target, [rows[command] for command in sorted(rows)])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
