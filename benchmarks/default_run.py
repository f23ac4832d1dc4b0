"""The default model, from the files to the result with an empty cache, against an earlier commit.

`ratio` is of the whole commands, and `run_ratio` of the runs alone, without start-up and reading the data. The small
graphs take five seeds, and the others one. The earlier commit had tuned settings for Cora, which `~tuned` leaves out.
"""

import math
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from support.commands import Farhop, tables, then_and_now
from support.harness import cold_cache, mirror_or_skip, report, require

LARGE = ("dblp", "facebook_pages", "coauthor_cs")


def cases() -> dict[str, list[str]]:
    files = {"nodes": "facebook_target.csv", "edges": "facebook_edges.csv", "features": "facebook.json"}
    return {
        "texas": ["dataset=texas", "runs=5"],
        "cora": ["dataset=cora", "runs=5", "~tuned"],
        "dblp": ["dataset=dblp"],
        "facebook_pages": tables("facebook_pages", **files, label="page_type"),
        "coauthor_cs": ["dataset=coauthor_cs"],
    }


def measure(both: dict[str, Farhop], folder: Path, words: list[str]) -> dict[str, Any]:
    then, now = (farhop(folder / name, *words, "device=cpu", "wandb.mode=disabled") for name, farhop in both.items())
    runs, tests = ([fmean(each[key] for each in side.results) for side in (then, now)] for key in ("seconds", "test"))
    noise = math.sqrt(2 * tests[0] * (1 - tests[0]) / now.results[0]["split"]["test"])
    figures: dict[str, Any] = {
        "ratio": then.seconds / now.seconds,
        "run_ratio": runs[0] / runs[1],
        "memory_share": now.gib / then.gib,
    }
    figures |= {"seconds": now.seconds, "run_seconds": runs[1], "gib": now.gib, "tests": tests, "noise": noise}
    print(folder.name, figures, flush=True)
    require(tests[1] > tests[0] - 2 * noise, f"{folder.name} has the test scores {tests}")
    return figures


if __name__ == "__main__":
    mirror_or_skip()
    with cold_cache() as root:
        both = then_and_now(root)
        found: dict[str, Any] = {name: measure(both, root / name, words) for name, words in cases().items()}
    report(geometric_mean(found[name]["ratio"] for name in LARGE), **found)
