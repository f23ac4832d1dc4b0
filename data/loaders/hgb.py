"""DBLP, ACM and IMDB of the Heterogeneous Graph Benchmark (Lv et al. 2021), with its protocol."""

import json
import zipfile
from itertools import groupby

import numpy as np

from farhop.data.cache import EntryWriter
from farhop.data.dataset import Dataset, Split
from farhop.data.download import fetch_file
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.loaders.streams import reading
from farhop.data.schema import Relation, Schema
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace

SPLITS, VALID_SHARE = 5, 0.2


def load(workspace: Workspace, name: str, url: str, sha256: str | None, fill: Fill) -> Dataset:
    """Each split draws a fifth of label.dat for validation. The test nodes are always those of label.dat.test."""
    path = fetch_file(name, url, sha256, workspace)
    with reading(path), zipfile.ZipFile(path) as archive:
        info = json.loads(archive.read("info.dat"))
        types, classes = info["node.dat"]["node type"], list(info["label.dat"]["node type"]["0"].values())
        entry = f"hgb-{workspace.cache.file_hash(path)}"
        arrays = workspace.cache.fetch(entry, f"the nodes and links of {name}", lambda to: _unpack(archive, to))
        known, test = (_classes_in(archive, file) for file in ("label.dat", "label.dat.test"))
        nodes = dict(zip(types.values(), arrays["counts"].tolist(), strict=True))
        graph = Graph.typed(nodes, _relations(arrays["links"], info["link.dat"]["link type"], types, nodes))
        labels = np.full((graph.num_classified, len(classes)), -1)
        for node, own in (known | test).items():
            labels[node] = np.isin(np.arange(len(classes)), own)
    if labels.sum(axis=1).max() == 1:
        labels = np.where(labels[:, 0] < 0, -1, labels.argmax(axis=1))
    draws = (np.random.default_rng(seed).permutation(sorted(known)) for seed in range(SPLITS))
    cut = int(VALID_SHARE * len(known))
    return typed_dataset(
        graph,
        {kind: arrays[number] for number, kind in types.items() if number in arrays},
        labels,
        workspace,
        fill,
        num_classes=len(classes),
        class_names=classes,
        metric="macro_f1",
        fixed_splits=[Split(drawn[cut:], drawn[:cut], np.array(sorted(test))) for drawn in draws],
    )


def _unpack(archive: zipfile.ZipFile, entry: EntryWriter) -> None:
    """A node's row holds its id, name and type, and then any features. Each type has one stretch of the rows."""
    counts = []
    with archive.open("node.dat") as file:
        for number, group in groupby((line.rstrip().split(b"\t") for line in file), key=lambda row: row[2]):
            rows = list(group)
            counts.append(len(rows))
            if len(rows[0]) > 3:
                entry.save(number.decode(), np.loadtxt((row[3] for row in rows), np.float32, delimiter=",", ndmin=2))
    entry.save("counts", np.array(counts))
    with archive.open("link.dat") as file:
        entry.save("links", np.loadtxt(file, np.int32, usecols=(0, 1, 2), ndmin=2))


def _relations(
    links: np.ndarray, kinds: dict[str, dict[str, str]], types: dict[str, str], nodes: dict[str, int]
) -> dict[Relation, np.ndarray]:
    """HGB lists each relation's reverse too, which is left out."""
    spans, relations = Schema(nodes, {}).node_spans, dict[Relation, np.ndarray]()
    for number, kind in kinds.items():
        source, target = types[str(kind["start"])], types[str(kind["end"])]
        if not any(each[::2] == (target, source) for each in relations):
            ends = links[links[:, 2] == int(number), :2] - [spans[source].start, spans[target].start]
            relations[source, f"{source}_{target}", target] = ends
    return relations


def _classes_in(archive: zipfile.ZipFile, file: str) -> dict[int, list[int]]:
    rows = (line.split(b"\t") for line in archive.read(file).splitlines())
    return {int(row[0]): [int(each) for each in row[3].split(b",")] for row in rows}
