"""`model=auto model.minutes=1` on generated graphs of awkward shapes, beside single models that get the same minute.

python results/time_limit.py [graph ...]    # replaces these graphs' rows of time_limit.csv

Each run is a process of its own, with one thread and an empty cache. It is scored on nodes whose labels it never gets.
"""

import subprocess
import sys
import tempfile
import time
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from collect import replace_rows

from farhop.data.loaders.synthetic import Communities

SCORES, MEMORY_GB = Path(__file__).with_name("time_limit.csv"), 2
# A run that takes longer gets no score.
MOST_SECONDS = 120
SINGLE_MODELS = "gamlp", "gcn"
# Nodes, columns, classes, the features' noise, and labelled nodes.
GRAPHS = {
    "400 classes": (60_000, 64, 400, 4, 24_000),
    "1,500 columns": (20_000, 1500, 10, 30, 8000),
    "60 labels a node": (20_000, 64, 60, 4, 8000),
    "60 labelled nodes": (20_000, 64, 4, 6, 60),
    "300,000 nodes": (300_000, 64, 20, 8, 120_000),
}


def generated(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Edges, features, the known labels, and all of them."""
    nodes, columns, classes, noise, labelled = GRAPHS[name]
    source = Communities(nodes, 4 * classes, classes, seed=0)
    truth: Any = source.labels
    if "a node" in name:
        truth = (np.random.default_rng(0).random((classes, classes)) < 0.2).astype(np.int8)[truth]
    (known := truth.copy())[labelled:] = -1
    edges = np.sort(np.concatenate(list(source.edges(3 * nodes, 0.6))))
    return edges, np.concatenate(list(source.features(columns, noise))), known, truth


def child(name: str, folder: str, step: str, *settings: str) -> None:
    from farhop.runner import predict, run

    edges, features, known, truth = generated(name)
    words: tuple[str, ...] = (
        "wandb.mode=disabled",
        "device=cpu",
        f"output={folder}",
        f"cache={folder}/cache",
        f"memory_gb={MEMORY_GB}",
    )
    words = (*words, "threads=1")
    if step == "train":
        run(edges, *words, "model=auto", "model.minutes=1", *settings, features=features, labels=known)
        return
    (trained,) = Path(folder).glob("*_seed0")
    answers = predict(edges, trained, *words, features=features, labels=known).prediction[GRAPHS[name][-1] :]
    truth = truth[GRAPHS[name][-1] :]
    if truth.ndim == 1:
        print(round(np.mean(answers == truth), 4))
    else:
        hits = sum(row[found].sum() for row, found in zip(truth, answers, strict=True))
        print(round(2 * hits / (truth.sum() + answers.map(len).sum()), 4))


def measure(name: str, model: str) -> dict[str, str]:
    alone = [] if model == "auto" else [f"model.members=[{model}]", "model.follow_ups=[]"]
    with tempfile.TemporaryDirectory() as folder:
        command, start, peak = [sys.executable, __file__, "--child", name, folder], time.perf_counter(), 0
        job = psutil.Popen([*command, "train", *alone])
        while job.poll() is None:
            peak = max(peak, (memory := job.memory_info()).rss - memory.shared)
            if time.perf_counter() - start > MOST_SECONDS:
                job.kill()
            time.sleep(0.05)
        row = {
            "graph": name,
            "model": model,
            "seconds": f"{time.perf_counter() - start:.0f}",
            "gib": f"{peak / 2**30:.2f}",
        }
        score = "" if job.returncode else subprocess.check_output([*command, "score"], text=True).strip()
        return row | {"score": score}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*sys.argv[2:])
    else:
        for graph in sys.argv[1:] or GRAPHS:
            for each in ("auto", *SINGLE_MODELS):
                replace_rows(SCORES, [measure(graph, each)], itemgetter("graph", "model"))
