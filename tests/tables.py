"""Generated tables of nodes and edges, as a user would have them."""

import csv

import numpy as np
from helpers import load, small_dataset

CLASSES = ["cats", "dogs", "None", "élan"]
NODES = "id,size,colour,topic\n007,1.5,red,cats\nNA,2.25,blue,dogs\nNone,-3,red,None\n7,1200.5,blue,\n"
EDGES = "source,target\n007,NA\nNA,None\n7,007\n"


def read(workspace, folder, *settings, nodes=NODES, edges=EDGES, label="topic"):
    """The Dataset of two texts, or of their bytes."""
    for name, content in [("nodes", nodes), ("edges", edges)]:
        (folder / f"{name}.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_files(workspace, folder / "nodes.csv", folder / "edges.csv", *settings, label=label)


def read_files(workspace, nodes, edges, *settings, label="topic"):
    given = {"nodes": str(nodes), "edges": str(edges), "label": label}
    return load(workspace, "dataset=table", *(f"dataset.{setting}" for setting in settings), **given)


def content_of(dataset):
    features = None if dataset.features is None else dataset.features.round(5).tolist()
    return dataset.node_ids, dataset.graph.edges.tolist(), features, dataset.labels.tolist(), dataset.class_names


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def write_tables(folder, nodes=None, prefix="n", labelled=200):
    """Of the given nodes of one graph of 300, in that order. Returns the settings that read them."""
    dataset, random = small_dataset(), np.random.default_rng(0)
    nodes = list(range(300) if nodes is None else nodes)
    words, colours = random.integers(30, size=(300, 2)), random.choice(["red", "green", ""], 300)
    rows = [
        [
            f"{prefix}{node}",
            *(100 * dataset.features[node, :4] + 500).tolist(),
            str(dataset.features[node, 4:].tolist()),
            colours[node],
            f"word{words[node, 0]} word{words[node, 1]}",
            CLASSES[dataset.labels[node]] if node < labelled else "",
        ]
        for node in nodes
    ]
    write_rows(folder / "nodes.csv", [["id", "a", "b", "c", "d", "vector", "colour", "text", "topic"], *rows])
    edges = dataset.graph.edges[np.isin(dataset.graph.edges, nodes).all(axis=1)]
    write_rows(folder / "edges.csv", [[f"{prefix}{end}" for end in edge] for edge in edges])
    return "dataset=table", f"dataset.nodes={folder}/nodes.csv", f"dataset.edges={folder}/edges.csv"


def predictions_in(folder, name="predictions.csv"):
    with (folder / name).open(newline="", encoding="utf-8") as file:
        return {row.pop("node_id"): row for row in csv.DictReader(file)}


def accuracy(predictions, nodes, prefix="n"):
    labels = small_dataset().labels
    return np.mean([predictions[f"{prefix}{node}"]["prediction"] == CLASSES[labels[node]] for node in nodes])
