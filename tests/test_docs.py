"""Every `farhop` command of the README and the docs runs, page by page and cut short."""

import re
import shlex
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their data, clusters or minutes are not at hand, so only their settings are composed.
NOT_RUN = r"ogbn-(?!.*dry_run)|reddit|launcher=(slurm|ray)|dataset\.path=|facebook|task=reproduce|--cfg"
BEFORE = {
    "predicting": ["dataset=table dataset.nodes=nodes.csv dataset.edges=edges.csv dataset.label=topic"],
    "reports": ["dataset=cora model=gcn"],
}
SHORT = {
    "": "train.epochs=2 pretrain.epochs=1 pretrain.steps_per_epoch=2 benchmark.trials=2",
    "model=auto": "model.minutes=0.1",
    "sweeper=optuna": "hydra.sweeper.n_trials=2",
}


def commands_in(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    # The example with --config-dir has tests of its own.
    return re.findall(r"(?m)^    farhop (?!--config-dir)(.*?)(?: +#.*)?$", text)


def write_users_files(folder):
    random, size = np.random.default_rng(0), 200
    kind = np.arange(size) % 2
    days = pd.date_range("2020-01-01", periods=size).strftime("%Y-%m-%d")
    nodes = pd.DataFrame({"id": range(size), "size": random.normal(kind), "opened": days})
    graph = nx.connected_watts_strogatz_graph(size, 4, 0.1, seed=0)
    edges = nx.to_pandas_edgelist(graph)
    labels = {"nodes": "topic", "new_nodes": "topic", "labels": "label", "accounts": "is_fraud", "counties": "income"}
    for name, label in labels.items():
        values = random.normal(kind) if label == "income" else kind
        nodes.assign(**{label: values}).to_csv(folder / f"{name}.csv", index=False)
    for name in ("edges", "new_edges", "borders"):
        edges.to_csv(folder / f"{name}.csv", index=False)
    amounts, ratings = random.integers(1, 9, (2, len(edges)))
    paid = days[edges.max(axis=1)]
    edges.assign(amount=amounts, rating=ratings, paid=paid).to_csv(folder / "payments.csv", index=False)
    scipy.io.mmwrite(folder / "web.mtx", nx.to_scipy_sparse_array(graph))
    nx.set_node_attributes(graph, {node: {"club": "ab"[node % 2], "size": nodes["size"][node]} for node in graph})
    nx.write_graphml(graph, folder / "friends.graphml")


def filled(command, output):
    """A placeholder stands for the newest encoder, or else the newest trained run."""

    def folder(match):
        found = [path.parent for path in sorted(output.glob("*/result.json"), key=lambda path: path.stat().st_mtime)]
        newest = [path for path in found if ("gpt_gnn" in path.name) == (match[1] == "pretrained")][-1]
        return f"{match[1]}={str(newest).removesuffix('_seed0')}{match[2] or '_seed0'}"

    return re.sub(r"(checkpoint|pretrained)=\S*<[^>]*>(_seed[0*])?", folder, command)


@pytest.mark.full
@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.stem)
def test_a_pages_commands_run(page, farhop, mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("FARHOP_MIRROR", str(mirror))
    monkeypatch.setenv("FARHOP_CACHE", str(tmp_path / "cache"))
    write_users_files(tmp_path)
    for command in [*BEFORE.get(page.stem, []), *commands_in(page)]:
        if re.search(NOT_RUN, command):
            words = [word for word in shlex.split(re.sub("<.*?>", "folder", command)) if word != "-m"]
            words = [re.sub(r"=(\w+),.*", r"=\1", word) for word in words if word not in ("--cfg", "job")]
            done = farhop("--cfg=job", *words)
        else:
            words = shlex.split(re.sub(r"runs=\d+", "runs=1", filled(command, tmp_path / "outputs")))
            short = " ".join(text for cue, text in SHORT.items() if cue in command).split()
            keys = {word.partition("=")[0] for word in short}
            done = farhop(*(word for word in words if word.partition("=")[0] not in keys), *short, output="outputs")
        assert done.code == 0, f"{command}\n{done.err[-1000:]}"
