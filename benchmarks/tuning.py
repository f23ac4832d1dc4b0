"""task=benchmark with 20 trials a method, against an earlier commit, and against Optuna around a plain PyG loop.

Against the commit, GCN, GAMLP and GAMLP+RLU keep `model.hidden=64`, or it would take hours. Against Optuna, the GCN has
its whole space, and both searches begin with its defaults. `search_ratio` compares the times of their 20 trials.
Optuna then goes on to farhop's best validation score, and `sooner` compares the times to that, start-up included.
If Optuna has not got there when its time ends, `sooner` is a lower bound.
The argument `optuna` leaves out the commit.
"""

import csv
import json
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from support.commands import Farhop, then_and_now
from support.harness import cold_cache, compose, configured, mirror_or_skip, report, require
from support.optuna_search import search_with_optuna

GRAPHS, TRIALS, OPTUNA_SECONDS = ("cora", "chameleon_filtered"), 20, 300
COMMON = "-m", "task=benchmark", f"benchmark.trials={TRIALS}", "device=cpu", "wandb.mode=disabled"
METHODS = ["model=gcn"], ["model=gamlp", "trick=none,rlu"]
# Of the mean test score of six winners, which have one seed each and test on 1,000 or 178 nodes.
LARGEST_LOSS = 0.03


def against_the_commit(root: Path) -> dict[str, Any]:
    seconds, scores = {}, {}
    for name, farhop in then_and_now(root).items():
        ended = [farhop(root / name, *COMMON, f"dataset={','.join(GRAPHS)}", "model.hidden=64", *m) for m in METHODS]
        seconds[name], winners = sum(each.seconds for each in ended), ended[-1].results
        scores[name] = {key: fmean(each[key] for each in winners) for key in ("valid", "test")}
        print(name, [each.seconds for each in ended], [(each["valid"], each["test"]) for each in winners], flush=True)
    require(scores["farhop"]["test"] > scores["baseline"]["test"] - LARGEST_LOSS, f"the scores are {scores}")
    return {"ratio": seconds["baseline"] / seconds["farhop"], "seconds": seconds, "scores": scores}


def against_optuna(folder: Path, graph: str) -> dict[str, Any]:
    start = time.time()
    ended = Farhop()(folder, *COMMON, f"dataset={graph}", "model=gcn")
    results = {path: json.loads(path.read_bytes()) for path in ended.output.glob("multirun/trials/*/result.json")}
    ours = [(path.stat().st_mtime - start, each["valid"]) for path, each in results.items() if "valid" in each]
    with (ended.output / "benchmark/trials.csv").open() as file:
        require(len(list(csv.DictReader(file))) == TRIALS, "farhop has another number of trials")
    best = max(score for _, score in ours)
    dataset = configured(compose(f"dataset={graph}", "model=gcn", "auto.tries=1")).setup.dataset
    theirs = search_with_optuna(dataset, TRIALS, best, OPTUNA_SECONDS)
    times = [min((at for at, score in each if score >= best - 1e-6), default=each[-1][0]) for each in (theirs, ours)]
    figures: dict[str, Any] = {
        "sooner": times[0] / times[1],
        "search_ratio": theirs[TRIALS - 1][0] / ended.seconds,
        "seconds": times,
    }
    scores = [best, *(max(score for _, score in each) for each in (theirs[:TRIALS], theirs))]
    figures |= {"best": dict(zip(("farhop", "optuna", "optuna_at_the_end"), scores, strict=True))}
    print(graph, figures, len(theirs), "trials", flush=True)
    return figures


if __name__ == "__main__":
    mirror_or_skip()
    with cold_cache() as root:
        commit = {"ratio": None} if "optuna" in sys.argv else against_the_commit(root)
        report(**commit, optuna={graph: against_optuna(root / graph, graph) for graph in GRAPHS})
