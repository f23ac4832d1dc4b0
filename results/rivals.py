"""Tunes single methods on the final graphs in the minute that `model=auto` gets, and adds their rows to rivals.csv.

python results/rivals.py actor dblp                 # every method that these graphs lack
python results/rivals.py actor gamlp trees          # these methods, whether it has them or not

A method first trains with its defaults, which may take the whole minute. Random draws from its search space fill the
rest, under the clock of `model=auto`. The best on validation is scored. Each command has one thread, and
is given up after two minutes. A method without any answer by then gets a row without scores.
"""

import json
import sys
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import optuna
from auto import SEEDS, WARM_UP, Ended, Farhop, scores_of
from collect import Row, replace_rows, stored_rows
from graphs import FINAL, with_paths
from hydra.core.override_parser.overrides_parser import OverridesParser

from farhop.runner.config import catalog
from farhop.runner.sweep.search.space import Dimension

SCORES, KEY = Path(__file__).with_name("rivals.csv"), itemgetter("graph", "method", "seed")
METHODS = "gamlp", "sagn", "jknet", "phgcn", "gpt_gnn", "gcn", "trees"
TYPED_GRAPH = "hgb_imdb"
SECONDS, PRETRAINING_SECONDS, SHORTEST_SEARCH, MOST_SECONDS, DRAWS = 60, 25, 5, 120, 50
ON_ONE_THREAD = "threads=1", "wandb.mode=disabled"


def run(folder: Path, output: str, *words: str) -> Ended:
    """A method's commands share their cache."""
    return replace(Farhop()(folder, *words, f"output={output}", most_seconds=MOST_SECONDS), output=folder / output)


def draws(model: str, seed: int, is_pretrained: bool) -> list[str]:
    """An encoder's shape and inputs are fixed by then."""
    space = catalog.content_of(catalog.options("space")[f"model/{model}"])
    keys = [key for key in space if not is_pretrained or key.startswith("train.") or key.endswith("dropout")]
    overrides = OverridesParser.create().parse_overrides([f"{key}={space[key]}" for key in keys])
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    trials = (study.ask() for _ in range(DRAWS))
    return [" ".join(Dimension(each.key_or_group, each).draw(trial) for each in overrides) for trial in trials]


def pretrained(folder: Path, words: list[str]) -> Ended:
    """A first try, whose time is not counted, shows how many epochs fit."""
    words = ["task=pretrain", *words, "pretrain.steps_per_epoch=31"]
    (timed,) = run(folder, "timed", *words, "pretrain.epochs=1").results
    epochs = max(1, round(PRETRAINING_SECONDS / timed["seconds"]))
    return run(folder, "encoder", *words, f"pretrain.epochs={epochs}")


def tuned(folder: Path, graph: str, method: str, seed: int) -> Row:
    words, left = [*with_paths(FINAL[graph]), f"seed={seed}", *ON_ONE_THREAD], float(SECONDS)
    model, start = method, method
    if method == "gpt_gnn":
        model = "hgt" if graph == TYPED_GRAPH else "gcn"
        encoder = pretrained(folder, [*words, f"model={model}"])
        start, left = f"{model} pretrained={next(encoder.output.glob('*_seed*'))}", left - encoder.results[0]["seconds"]
    drawn = [f"{start} auto.tries=1 {each}" for each in draws(model, seed, method == "gpt_gnn")]
    trials: list[dict[str, Any]] = []
    for output, members in {"defaults": [start], "search": drawn}.items():
        if left >= SHORTEST_SEARCH or output == "defaults":
            listed = f"model.members={json.dumps(list(dict.fromkeys(members)))}", "model.follow_ups=[]"
            limit = f"model.minutes={max(left, SHORTEST_SEARCH) / 60}"
            ended = run(folder, output, *words, "model=auto", *listed, limit, "refit=false")
            result = next((each for each in ended.results if "members" in each), {})
            trials, left = trials + result.get("members", []), left - result.get("seconds", ended.seconds)
    row = {"graph": graph, "method": method, "seconds": f"{SECONDS - left:.0f}", "trials": str(len(trials))}
    if not trials:
        return row | {"seed": str(seed)}
    best = max(trials, key=itemgetter("valid"))
    inner = (json.loads(path.read_bytes()) for path in folder.glob("*/*/inner/*/result.json"))
    winners = (each for each in inner if each.get("valid") == best["valid"] and each.get("test_jackknife"))
    winner = " ".join(word for word in best["member"].split() if not word.startswith("pretrained="))
    return row | {"winner": winner} | scores_of(min(winners, key=itemgetter("started")))


def main(*words: str) -> None:
    with TemporaryDirectory() as folder:
        Farhop()(Path(folder), *WARM_UP)
    asked = [word for word in words if word not in FINAL]
    for graph in (word for word in words if word in FINAL):
        for method in asked or METHODS + ("sehgnn",) * (graph == TYPED_GRAPH):
            for seed in range(SEEDS):
                if asked or (graph, method, str(seed)) not in map(KEY, stored_rows(SCORES)):
                    with TemporaryDirectory() as folder:
                        replace_rows(SCORES, [tuned(Path(folder), graph, method, seed)], KEY)


if __name__ == "__main__":
    main(*sys.argv[1:])
