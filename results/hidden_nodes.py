"""Scores default predictions for nodes whose labels farhop never gets, beside a few lines of another library.

python results/hidden_nodes.py cora/30 tolokers    # these tasks, in place of all
python results/hidden_nodes.py --folds tolokers    # the mean of five runs in place of the final model
"""

import contextlib
import io
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, average_precision_score, r2_score
from validating import dataset_of

from farhop.runner import predict, run

DRAWS, HIDDEN_SHARE = 5, 0.3
FOLDS = "refit=false", "split=random", "split.train=0.79", "split.valid=0.2", "runs=5"


@dataclass
class Task:
    """`nodes` has the columns alone. `rival` gives the hidden nodes' answers, and `score` takes the truth first."""

    nodes: pd.DataFrame
    edges: np.ndarray
    truth: np.ndarray
    hidden: np.ndarray
    rival: Callable[["Task"], np.ndarray]
    score: Callable[..., float] = accuracy_score
    settings: list[str] = field(default_factory=list)


def two_hops(task: Task) -> np.ndarray:
    """Logistic regression on TF-IDF, after two means over each node and its neighbours. Its C is 100."""
    features = scipy.sparse.hstack([TfidfVectorizer().fit_transform(task.nodes[name]) for name in task.nodes]).tocsr()
    arcs = scipy.sparse.coo_array((np.ones(len(task.edges)), task.edges.T), (len(task.truth),) * 2)
    arcs = (arcs + arcs.T + scipy.sparse.eye(len(task.truth))).sign()
    mean = scipy.sparse.diags(1 / np.ravel(arcs.sum(axis=1))) @ arcs
    features = (mean @ (mean @ features)).tocsr()
    model = LogisticRegression(C=100, max_iter=1000).fit(features[~task.hidden], task.truth[~task.hidden])
    return model.predict(features[task.hidden])


def own_columns(task: Task) -> np.ndarray:
    """LightGBM with its defaults."""
    kind: Any = lightgbm.LGBMRegressor if task.score is r2_score else lightgbm.LGBMClassifier
    model = kind(verbosity=-1, n_jobs=1).fit(task.nodes[~task.hidden], task.truth[~task.hidden])
    rows = task.nodes[task.hidden]
    return model.predict_proba(rows)[:, 1] if task.score is average_precision_score else model.predict(rows)


def few_labels(graph: str, labels: int, random: np.random.Generator) -> Task:
    if graph == "facebook_pages":
        folder = Path(os.environ["FARHOP_MIRROR"], graph)
        pages, bags = pd.read_csv(folder / "facebook_target.csv"), json.loads((folder / "facebook.json").read_bytes())
        nodes = pd.DataFrame({"name": pages.page_name, "text": [_text(bags[str(node)]) for node in pages.id]})
        edges, truth = pd.read_csv(folder / "facebook_edges.csv").to_numpy(), pd.factorize(pages.page_type)[0]
    else:
        dataset: Any = dataset_of(f"dataset={graph}")
        nodes = pd.DataFrame({"text": [_text(np.flatnonzero(row)) for row in dataset.features]})
        edges, truth = np.array(dataset.graph.edges), np.array(dataset.labels)
    return Task(nodes, edges, truth, random.permutation(len(truth)) >= labels, two_hops)


def tolokers(random: np.random.Generator) -> Task:
    """Positive nodes are removed until they make up 3%."""
    dataset: Any = dataset_of("dataset=tolokers")
    truth = np.array(dataset.labels)
    is_kept = truth == 0
    is_kept[random.choice(np.flatnonzero(truth), round(is_kept.sum() * 3 / 97), replace=False)] = True
    edges = (is_kept.cumsum() - 1)[dataset.graph.edges[is_kept[dataset.graph.edges].all(axis=1)]]
    nodes, hidden = _frame(dataset.features[is_kept]), random.random(is_kept.sum()) < HIDDEN_SHARE
    return Task(nodes, edges, truth[is_kept], hidden, own_columns, average_precision_score)


def us_county(random: np.random.Generator) -> Task:
    """Education becomes exp(3z), and 1% of the incomes 999999."""
    folder = Path(os.environ["FARHOP_MIRROR"], "us_county")
    nodes = pd.read_csv(folder / "nodes.csv", index_col="fips").dropna(subset="election")
    edges = nodes.index.get_indexer(pd.read_csv(folder / "edges.csv").to_numpy().ravel()).reshape(-1, 2)
    nodes["education"] = np.exp(3 * (nodes.education - nodes.education.mean()) / nodes.education.std())
    nodes.loc[random.random(len(nodes)) < 0.01, "income"] = 999999
    truth, hidden = nodes.pop("election").to_numpy(), random.random(len(nodes)) < HIDDEN_SHARE
    return Task(nodes.reset_index(drop=True), edges[edges.min(axis=1) >= 0], truth, hidden, own_columns, r2_score)


def pubmed(random: np.random.Generator) -> Task:
    """The papers from 2008 on are hidden, so only the run's seed differs between draws."""
    dataset: Any = dataset_of("dataset=pubmed")
    nodes = _frame(dataset.features).assign(year=(years := dataset.times("This task")))
    edges, truth = np.array(dataset.graph.edges), np.array(dataset.labels)
    return Task(nodes, edges, truth, years >= 2008, own_columns, settings=["dataset.time=year"])


TASKS: dict[str, Callable[[np.random.Generator], Task]] = {
    f"{graph}/{labels}": partial(few_labels, graph, labels)
    for graph in ("cora", "dblp", "facebook_pages")
    for labels in (30, 200)
} | {"tolokers": tolokers, "us_county": us_county, "pubmed": pubmed}


def _text(words: Any) -> str:
    return " ".join(f"word{word}" for word in words)


def _frame(features: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.array(features)).add_prefix("column")


def measure(task: Task, seed: int, settings: tuple[str, ...]) -> dict[str, float]:
    is_number = task.score is r2_score
    labels = pd.Series(task.truth if is_number else [f"class {each}" for each in task.truth]).mask(task.hidden)
    nodes = task.nodes.assign(id=range(len(labels)), label=labels)
    edges = pd.DataFrame(np.unique(np.sort(task.edges), axis=0), columns=["source", "target"])
    with TemporaryDirectory() as output, contextlib.redirect_stderr(io.StringIO()):
        words = "wandb.mode=disabled", "device=cpu", f"output={output}"
        runs = run(edges, *words, *task.settings, f"seed={seed}", *settings, nodes=nodes)
        found = predict(edges, runs, *words, f"predict.probabilities={not is_number}", nodes=nodes)[task.hidden]
    answers = found.prediction if is_number else found.prediction.str.removeprefix("class ").astype(int)
    answers = found["probability of class 1"] if task.score is average_precision_score else answers
    truth = task.truth[task.hidden]
    figures = {"farhop": task.score(truth, answers), "rival": task.score(truth, task.rival(task))}
    return figures | {"confidence": found.confidence.mean() if task.score is accuracy_score else np.nan}


def main(names: list[str], averages_folds: bool) -> None:
    for name in names:
        tasks = (TASKS[name](np.random.default_rng(draw)) for draw in range(DRAWS))
        draws = pd.DataFrame(measure(task, seed, FOLDS if averages_folds else ()) for seed, task in enumerate(tasks))
        print(name, draws.agg(["mean", "std"]).round(4), sep="\n", flush=True)


if __name__ == "__main__":
    main([name for name in sys.argv[1:] if name != "--folds"] or list(TASKS), "--folds" in sys.argv)
