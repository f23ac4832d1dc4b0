"""Scores `model=auto`, of the current code or of an earlier commit, and adds a row for each seed to auto.csv.

python results/auto.py current 1 actor dblp                   # one minute, on all cores
python results/auto.py 3609ca9 10 actor threads=1 seed=2      # one seed, in place of three

Each seed is a command of its own with an empty cache, and without a final model. Run nothing else on its cores.
"""

import json
import os
import sys
import tempfile
from operator import itemgetter
from pathlib import Path
from typing import Any

from collect import Row, replace_rows
from graphs import FINAL, PUBLISHED, with_paths

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from support.commands import Ended, Farhop

SCORES, SEEDS = Path(__file__).with_name("auto.csv"), 3
KEY = itemgetter("graph", "version", "minutes", "cores", "seed")
WARM_UP = "-m", "dataset=cora", "model=gamlp,gcn,sage,gat,gprgnn", "train.epochs=2", "wandb.mode=disabled"


def scores_of(result: dict[str, Any]) -> Row:
    """With what a paired test needs."""
    return {
        "seed": str(result["seed"]),
        "cpu": result["hardware"]["cpu"],
        "metric": result["metric"],
        "valid": f"{result['valid']:.5f}",
        "test": f"{result['test']:.5f}",
        "protocol": json.dumps(result["protocol"]),
        "split": json.dumps(result["split"]),
        "test_jackknife": " ".join(f"{each:.6f}" for each in result["test_jackknife"] or ()),
    }


def row_of(ended: Ended) -> Row:
    (result,) = ended.results
    heaviest = max(result["members"], key=itemgetter("weight"))["member"].split()[0]
    advice = str(result.get("more_time_helps", ""))
    return {"seconds": f"{ended.seconds:.0f}", "more_time_helps": advice, "heaviest": heaviest} | scores_of(result)


def main(version: str, minutes: str, *words: str) -> None:
    graphs, settings = (
        [word for word in words if "=" not in word],
        dict(word.split("=") for word in words if "=" in word),
    )
    seeds = [settings.pop("seed")] if "seed" in settings else range(SEEDS)
    about = {"version": version, "minutes": minutes, "cores": settings.get("threads", str(os.cpu_count()))}
    with tempfile.TemporaryDirectory() as root:
        farhop = Farhop() if version == "current" else Farhop.at(version, Path(root))
        farhop(Path(root, "warm-up"), *WARM_UP)  # It compiles the kernels.
        common = ["model=auto", f"model.minutes={minutes}", "wandb.mode=disabled", *map("=".join, settings.items())]
        common += ["refit=false"] * (version == "current")
        for graph in graphs:
            for seed in seeds:
                data = with_paths((FINAL | PUBLISHED)[graph])
                row = {"graph": graph, **about} | row_of(
                    farhop(Path(root, f"{graph}{seed}"), *data, *common, f"seed={seed}")
                )
                replace_rows(SCORES, [row], KEY)


if __name__ == "__main__":
    main(*sys.argv[1:])
