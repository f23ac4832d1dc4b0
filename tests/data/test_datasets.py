import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import metadata

import numpy as np
import pytest
from helpers import compose, load, small_dataset
from packaging.requirements import Requirement

from farhop.data import FarhopError, Graph
from farhop.data.download import sha256_of


@pytest.mark.parametrize(
    ("name", "shape", "classes", "arcs", "train", "unlabelled"),
    [
        ("cora", (2708, 1433), 7, 2 * 5278, 140, 0),
        ("citeseer", (3327, 3703), 6, 2 * 4552 + 124, 120, 15),
        ("pubmed", (19717, 500), 3, 2 * 44324 + 3, 60, 0),
    ],
)
def test_planetoid_has_the_published_sizes(name, shape, classes, arcs, train, unlabelled, workspace, mirror):
    dataset = load(replace(workspace, mirror=mirror), f"dataset={name}")
    assert (dataset.features.shape, dataset.num_classes, dataset.graph.num_edges) == (shape, classes, arcs)
    assert (len(dataset.train), len(dataset.valid), len(dataset.test)) == (train, 500, 1000)
    assert np.count_nonzero(dataset.labels == -1) == unlabelled
    # Test rows are stored out of order. Misplaced, their labels would not match their neighbours'.
    edges = dataset.graph.edges[np.isin(dataset.graph.edges[:, 0], dataset.test)]
    assert np.mean(dataset.labels[edges[:, 0]] == dataset.labels[edges[:, 1]]) > 0.7
    for part, digest in compose(f"dataset={name}")["dataset"]["sha256"].items():
        assert sha256_of(mirror / name / f"ind.{name}.{part.replace('_', '.')}") == digest


@pytest.mark.parametrize("part", ["allx", "ally", "tx", "ty", "y", "graph", "test.index"])
def test_a_truncated_planetoid_file_is_named(part, workspace, mirror, tmp_path):
    path = shutil.copytree(mirror / "cora", tmp_path / "cora", copy_function=shutil.copyfile) / f"ind.cora.{part}"
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(FarhopError, match=part):
        load(replace(workspace, mirror=tmp_path), "dataset=cora")


def test_a_planetoid_pickle_runs_no_code(workspace, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "cora").mkdir()
    for part in ("allx", "ally", "tx", "ty", "y", "graph", "test.index"):
        (tmp_path / "cora" / f"ind.cora.{part}").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(FarhopError, match="mkdir, which no Planetoid file needs"):
        load(replace(workspace, mirror=tmp_path), "dataset=cora")
    assert not (tmp_path / "ran").exists()


def test_digits_join_similar_images(workspace):
    dataset = load(workspace, "dataset=digits")
    sources, targets = dataset.graph.edges.T
    assert np.bincount(targets).tolist() == [10] * 1797
    assert np.mean(dataset.labels[sources] == dataset.labels[targets]) > 0.95
    assert np.bincount(dataset.labels[dataset.train]).tolist() == [3] * 10
    assert not dataset.generated


def test_synthetic_is_seeded_skewed_clustered_and_shuffled(workspace):
    dataset = load(workspace, "dataset=synthetic")
    assert dataset.generated
    assert dataset.key == load(workspace, "dataset=synthetic").key
    assert dataset.key != load(workspace, "dataset=synthetic", "dataset.seed=1").key
    degrees, (sources, targets) = np.bincount(dataset.graph.edges.ravel()), dataset.graph.edges.T
    assert degrees.sum() == 10 * 5000
    assert degrees.max() > 10 * np.median(degrees)
    assert np.mean(dataset.labels[sources] == dataset.labels[targets]) == pytest.approx(0.8 + 0.2 / 5, abs=0.02)
    assert np.median(np.abs(sources - targets)) > 1000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": np.array([], int)}, "train split is empty"),
        ({"train": np.array([0, 0])}, "lists node 0 more than once"),
        ({"train": np.array([0, 100])}, "Node 100 is in both the train and the valid split"),
        ({"test": np.array([300])}, "test split names node 300"),
        ({"valid": np.ones(300, bool)}, "must list node ids, not bool"),
        ({"labels": np.full(300, np.nan)}, "Node 0 is in the train split but has no label"),
        ({"labels": np.full(300, 0.5)}, "label 0.5"),
        ({"labels": np.full(300, "cat")}, "must hold class numbers"),
        ({"labels": np.zeros(299)}, "300 nodes need labels"),
        ({"features": np.zeros((299, 2))}, "300 nodes need features"),
        ({"features": np.full((300, 2), np.nan)}, "nan for node 0, column 0"),
    ],
)
def test_a_dataset_is_checked_on_entry(change, message):
    with pytest.raises(FarhopError, match=message):
        replace(small_dataset(), **change)


def test_a_graph_is_checked_on_entry():
    with pytest.raises(FarhopError, match=r"shape \(E, 2\)"):
        Graph(np.zeros((2, 5), int), 3)
    with pytest.raises(FarhopError, match="names node -1"):
        Graph(np.array([[0, -1]]), 3)


def test_dgl_and_ogb_import_quietly_and_start_nothing(tmp_path):
    script = (
        "import sys, threading; from farhop.data.imports import import_ogb_nodes; import_ogb_nodes();"
        "assert 'dgl' in sys.modules and threading.active_count() == 1;"
        "assert sys.modules['ogb.version'].check_outdated is None"
    )
    environment = {name: value for name, value in os.environ.items() if name != "DGLBACKEND"} | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


def test_a_broken_dgl_names_a_pair_that_works(tmp_path):
    (tmp_path / "dgl.py").write_text("raise OSError('libdgl.so: cannot open shared object file')")
    script = "from farhop.data import import_dgl; import_dgl()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert "cannot open shared object file). This pair works: pip install torch==" in done.stderr


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12"])
def test_windows_may_install_the_dgl_that_has_its_wheels(python):
    machine = {"sys_platform": "win32", "python_version": python}
    needs = [Requirement(line) for line in metadata.requires("farhop") if line.startswith("dgl")]
    assert [need.specifier.contains("2.2.1") for need in needs if need.marker.evaluate(machine)] == [True]
