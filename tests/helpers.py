"""Small graphs, files and configs that several test modules share."""

import copy
import gzip
import json
import os
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import hydra
import numpy as np
import pytest
import torch
from omegaconf import OmegaConf

from farhop.data import Dataset, Graph
from farhop.data.arrays import fingerprint
from farhop.data.loaders.synthetic import Communities
from farhop.data.propagation.operators import operator_named
from farhop.runner.config import catalog
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.edge_use import EDGE_SETTINGS
from farhop.runner.config.invocation import Invocation, as_job
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.run import Run, trainer_for
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import ignore

# Stored files that lack some of what format 1 has today.
EARLIER = Path(__file__).parent / "released/earlier"
# auto is minutes of the others, and has tests of its own. torch_module needs a _target_.
MODELS = [name for name in catalog.options("model") if name not in ("auto", "torch_module")]
# By gradient steps.
TRAINABLE = [name for name in MODELS if name not in ("label_propagation", "trees", "ensemble")]
TRICKS = list(catalog.options("trick"))
EXPERIMENTS = list(catalog.options("experiment"))
# A generated graph of four classes that every model can learn in a moment.
EASY = (
    "dataset=synthetic",
    "dataset.nodes=400",
    "dataset.classes=4",
    "dataset.communities=4",
    "dataset.features=16",
    "dataset.noise=1.2",
    "dataset.train=0.2",
    "dataset.valid=0.2",
)


def pairs(*choices):
    """Every combination, as parameters. `make test` takes a few in which each choice occurs; `test-full` the rest."""
    covering = [tuple(each[index % len(each)] for each in choices) for index in range(max(map(len, choices)))]
    return [pytest.param(*case, marks=[] if case in covering else [pytest.mark.full]) for case in product(*choices)]


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.full)


def every_model(*always):
    return [name if name in always else slow(name) for name in TRAINABLE]


def compose(*overrides):
    """With the first candidate's values for the settings that are `auto`."""
    return with_first_candidate(as_written(*overrides))


def as_written(*overrides):
    return copy.deepcopy(_composed(overrides, os.environ.get("FARHOP_CACHE"), os.environ.get("FARHOP_MIRROR")))


@cache
def _composed(overrides, *variables):
    """Hydra takes longer to compose a config than most tests take to use it."""
    with hydra.initialize_config_module("farhop.conf", version_base="1.3"):
        return OmegaConf.to_container(hydra.compose("config", list(overrides)), resolve=True)


def build_model(*overrides, features=12, classes=5, schema=None):
    model = Component(compose(*overrides)["model"], "model", handled=EDGE_SETTINGS)
    return model(num_features=features, num_classes=classes, graph_schema=schema)


def messy_graph(nodes=60, edges=150, seed=0):
    """Directed, with repeated edges, self-loops and isolated nodes."""
    pairs = np.random.default_rng(seed).integers(nodes - 3, size=(edges, 2))
    return Graph(np.concatenate([pairs, pairs[:10], [[4, 4], [4, 4], [7, 7]]]), nodes)


def dense_operator(graph, name, exponent=None):
    """T as a matrix, straight from its definition."""
    operator = operator_named(name, exponent)
    matrix = np.zeros((graph.num_nodes, graph.num_nodes))
    np.add.at(matrix, (graph.edges[:, 1], graph.edges[:, 0]), 1)
    if operator.structure.edges != "stored" or graph.undirected:
        matrix = matrix + matrix.T
    if operator.structure.edges == "symmetric":
        matrix = np.minimum(matrix, 1)
    if operator.structure.self_loops:
        np.fill_diagonal(matrix, 1)
    received, sent = np.maximum(matrix.sum(axis=1), 1), np.maximum(matrix.sum(axis=0), 1)
    return received[:, None] ** (operator.exponent - 1) * matrix * sent**-operator.exponent


def random_matrix(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns), np.float32)


def small_dataset(nodes=300, classes=4, features=8):
    """Generated. The last sixth of the nodes is in no split."""
    source = Communities(nodes, classes, classes, seed=0)
    train, valid, test, _ = np.split(np.arange(nodes), [nodes // 3, nodes // 2, nodes * 5 // 6])
    return Dataset(
        graph=Graph(np.concatenate(list(source.edges(4 * nodes, 0.8))), nodes),
        features=np.concatenate(list(source.features(features, 1.5))),
        labels=source.labels,
        num_classes=classes,
        train=train,
        valid=valid,
        test=test,
    )


def load(workspace, *overrides, **settings):
    return DatasetSource(compose(*map(for_hydra, overrides))["dataset"] | settings).load(workspace)


def configured(config, dataset=None, invocation=None):
    spec = Spec.parse(config, invocation)
    return Configuration.of(spec, dataset or load_dataset(spec))


def prepared(dataset, *overrides):
    (configuration := configured(compose("device=cpu", *overrides), dataset).first_candidate).prepare()
    return configuration


def trainer_of(dataset, *overrides):
    return trainer_for(prepared(dataset, *overrides), 0, "", ignore, Autosave())


def run_in_memory(dataset, *overrides, log=ignore):
    config = compose("device=cpu", *overrides)
    with job_for(*overrides) as invocation, TemporaryDirectory() as output:
        return Run.of(configured(config | {"output": output}, dataset, invocation), 0).train(log, Autosave())


def trained(dataset, *overrides):
    """The outcome of seed 0, and each epoch's metrics."""
    metrics = []
    return run_in_memory(dataset, *overrides, log=metrics.append).outcome, metrics


def blended(dataset, *overrides):
    """An ensemble's outcome, with what it adds to result.json."""
    found = run_in_memory(dataset, *overrides)
    return SimpleNamespace(**vars(found.outcome), **found.fields)


@contextmanager
def job_for(*overrides):
    """Only a teacher or a member is composed during a run."""
    if not any(
        word.startswith(("model=ensemble", "model=auto", "trick.distill.teacher=", "experiment=")) for word in overrides
    ):
        yield None
        return
    with as_job(list(overrides)):
        yield Invocation.current()


def multilabel_dataset(nodes=300):
    """Generated. Label j belongs to the classes j and j + 1."""
    dataset = small_dataset(nodes, features=16)
    return replace(dataset, labels=(dataset.labels[:, None] - np.arange(4)) % 4 < 2)


def write_ppi(mirror, graphs=(4, 1, 1), nodes=60):
    """Generated graphs in the layout of DGL's ppi.zip. Each is the same graph with features of its own."""
    (folder := mirror / "ppi").mkdir(parents=True)
    one, first = multilabel_dataset(nodes), 1
    for part, count in zip(("train", "valid", "test"), graphs, strict=True):
        edges = np.concatenate([one.graph.edges + nodes * index for index in range(count)]).tolist()
        links = [{"source": source, "target": target} for source, target in edges]
        content = {"directed": False, "nodes": [{"id": node} for node in range(count * nodes)], "links": links}
        (folder / f"{part}_graph.json").write_text(json.dumps({"multigraph": False, "graph": {}, **content}))
        noise = 0.3 * random_matrix(count * nodes, 16, first).astype(np.float64)
        np.save(folder / f"{part}_feats.npy", np.tile(one.features, (count, 1)) + noise)
        np.save(folder / f"{part}_labels.npy", np.tile(one.labels, (count, 1)).astype(np.int64))
        np.save(folder / f"{part}_graph_id.npy", np.arange(first, first + count).repeat(nodes))
        first += count
    return folder


def write_csv(path, rows, fmt="%d"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wt") as file:
        np.savetxt(file, rows, fmt=fmt, delimiter=",")


def write_ogb(mirror, name, dataset, labels=None):
    """Write a dataset in the layout that OGB uses for `name`."""
    if name == "ogbn-mag":
        return write_mag(mirror, dataset)
    folder = mirror / name.replace("-", "_")
    raw, graph = folder / "raw", dataset.graph
    labels = dataset.labels if labels is None else labels
    for split in ("train", "valid", "test"):
        split_name = "sales_ranking" if name == "ogbn-products" else "time"
        write_csv(folder / "split" / split_name / f"{split}.csv.gz", getattr(dataset, split))
    raw.mkdir(exist_ok=True)
    if name == "ogbn-papers100M":
        np.savez_compressed(
            raw / "data.npz",
            edge_index=np.ascontiguousarray(graph.edges.T, np.int64),
            num_nodes_list=[graph.num_nodes],
            num_edges_list=[graph.num_edges],
            node_feat=dataset.features,
        )
        np.savez_compressed(raw / "node-label.npz", node_label=labels.astype(np.float32)[:, None])
    else:
        write_csv(raw / "edge.csv.gz", graph.edges)
        write_csv(raw / "num-node-list.csv.gz", [graph.num_nodes])
        write_csv(raw / "num-edge-list.csv.gz", [graph.num_edges])
        write_csv(raw / "node-feat.csv.gz", dataset.features, "%.9g")
        write_csv(raw / "node-label.csv.gz", labels, "%g")
    return folder


def mag_relations(papers):
    """Generated around a dataset's nodes, in each type's own ids. Authors and fields keep mostly to one class."""
    random, count = np.random.default_rng(0), papers.graph.num_nodes

    def links(others):
        paper = random.integers(count, size=2 * count)
        return np.c_[paper, (papers.labels[paper] + 4 * random.integers(others // 4, size=len(paper))) % others]

    return {"paper": count, "author": 80, "field_of_study": 12, "institution": 5}, {
        ("author", "affiliated_with", "institution"): np.c_[0:70, random.integers(5, size=70)],
        ("author", "writes", "paper"): links(80)[:, ::-1],
        ("paper", "cites", "paper"): papers.graph.edges,
        ("paper", "has_topic", "field_of_study"): links(12),
    }


def typed_dataset(nodes=300):
    """Generated, with ogbn-mag's types. Every node has features of its own, and only papers a year."""
    papers = small_dataset(nodes)
    graph = Graph.typed(*mag_relations(papers))
    others = graph.num_nodes - nodes
    return replace(
        papers,
        graph=graph,
        features=np.concatenate([papers.features, random_matrix(others, 8)]),
        labels=np.r_[papers.labels, np.full(others, -1)],
        read_times=lambda: np.r_[years(nodes), np.full(others, np.nan)],
    )


def years(nodes):
    return 1998 + np.random.default_rng(1).integers(12, size=nodes)


def write_mag(mirror, papers):
    raw, split = mirror / "ogbn_mag/raw", mirror / "ogbn_mag/split/time"
    nodes, relations = mag_relations(papers)
    names = sorted(nodes)
    for relation, edges in relations.items():
        write_csv(raw / "relations" / "___".join(relation) / "edge.csv.gz", edges)
        write_csv(raw / "relations" / "___".join(relation) / "num-edge-list.csv.gz", [len(edges)])
    write_csv(raw / "triplet-type-list.csv.gz", list(relations), "%s")
    write_csv(raw / "num-node-dict.csv.gz", [names, [nodes[name] for name in names]], "%s")
    for path in (raw / "nodetype-has-label.csv.gz", split / "nodetype-has-split.csv.gz"):
        write_csv(path, [names, [str(name == "paper") for name in names]], "%s")
    write_csv(raw / "node-feat/paper/node-feat.csv.gz", papers.features, "%.9g")
    write_csv(raw / "node-feat/paper/node_year.csv.gz", years(nodes["paper"]))
    write_csv(raw / "node-label/paper/node-label.csv.gz", papers.labels)
    for part in ("train", "valid", "test"):
        write_csv(split / "paper" / f"{part}.csv.gz", getattr(papers, part))
    return raw.parent


def metrics_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def outcomes(output):
    """All that two ways of making the same runs must agree on, by folder."""
    kept = ("status", "valid", "test", "stages", "valid_loss", "best_epoch")
    return {
        path.parent.name: [
            {key: value for key, value in json.loads(path.read_text()).items() if key in kept},
            metrics_of(path.parent),
            {file.name: fingerprint(np.fromfile(file, np.uint8)) for file in path.parent.glob("[cse]*.safetensors")},
        ]
        for path in output.glob("*/result.json")
    }


def wait_for(condition, job):
    deadline = time.monotonic() + 300
    while not condition():
        assert job.poll() is None, job.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_close(actual, expected, tolerance=1e-5):
    actual, expected = (x.detach().cpu().numpy() if isinstance(x, torch.Tensor) else x for x in (actual, expected))
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_same_function(model, twin, inputs, twin_inputs=None):
    """Outputs, gradients and running statistics, in training and then in evaluation."""
    for training in (True, False):
        outcomes = []
        for module, arguments in [(model, inputs), (twin, twin_inputs or inputs)]:
            torch.manual_seed(3)
            module.train(training).zero_grad()
            out = module(*arguments)
            out.backward(torch.linspace(-1, 1, out.numel()).view_as(out).sin())
            gradients = {name: value.grad for name, value in module.named_parameters() if value.grad is not None}
            outcomes.append({"output": out, **module.state_dict(), **{f"d {name}": g for name, g in gradients.items()}})
        assert outcomes[0].keys() == outcomes[1].keys()
        for name, actual in outcomes[0].items():
            assert_close(actual, outcomes[1][name], 1e-4 * max(1, outcomes[1][name].abs().max().item()))
