import gzip
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import small_dataset, write_csv, write_ogb

from farhop.data import FarhopError
from farhop.data.imports import import_ogb_nodes
from farhop.data.loaders import ogb, streams

DATASET = small_dataset()
CLASSES = {"ogbn-arxiv": 40, "ogbn-products": 47, "ogbn-papers100M": 172}


@pytest.fixture
def workspace(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "CSV_ROWS_AT_ONCE", 128)
    monkeypatch.setattr(streams, "PIECE_BYTES", 1000)
    return replace(workspace, mirror=tmp_path / "mirror")


@pytest.mark.parametrize("name", CLASSES)
def test_both_layouts_read_as_ogbs_own_reader_does(name, workspace):
    import_ogb_nodes()
    from ogb.io.read_graph_raw import read_binary_graph_raw, read_csv_graph_raw

    raw = str(write_ogb(workspace.mirror, name, DATASET) / "raw")
    (reference,) = read_binary_graph_raw(raw) if name == "ogbn-papers100M" else read_csv_graph_raw(raw)
    for _ in range(2):  # The second load comes from the cache.
        loaded = ogb.load(workspace, name)
        assert np.array_equal(loaded.graph.edges.T, reference["edge_index"])
        assert np.array_equal(loaded.features, reference["node_feat"])
        assert np.array_equal(loaded.labels, DATASET.labels)
        assert np.array_equal(loaded.test, DATASET.test)
        assert loaded.num_classes == CLASSES[name]
        assert loaded.graph.undirected == (name == "ogbn-products")


def test_arrays_saved_in_either_memory_order_read_alike(tmp_path):
    matrix = np.arange(3000).reshape(1000, 3)
    np.savez_compressed(tmp_path / "both.npz", rows=matrix, columns=np.asfortranarray(matrix))
    for key in ("rows", "columns"):
        member = streams.NpzMember(tmp_path / "both.npz", key)
        assert np.array_equal(np.concatenate(list(member.rows())), matrix)
        assert np.array_equal(np.concatenate(list(member.columns())), matrix.T)


@pytest.mark.parametrize("name", ["ogbn-arxiv", "ogbn-papers100M"])
def test_a_nan_label_is_fine_outside_the_splits_and_an_error_inside(name, workspace):
    labels = DATASET.labels.astype(float)
    labels[299] = np.nan
    write_ogb(workspace.mirror, name, DATASET, labels)
    assert ogb.load(workspace, name).labels[299] == -1
    labels[2] = np.nan
    write_ogb(workspace.mirror, name, DATASET, labels)
    with pytest.raises(FarhopError, match="Node 2 is in the train split but has no label"):
        ogb.load(workspace, name)


def rewrite(path, edit):
    path.write_bytes(gzip.compress(edit(gzip.decompress(path.read_bytes()))))


def test_an_empty_row_in_place_of_a_label_is_not_silently_skipped(workspace):
    folder = write_ogb(workspace.mirror, "ogbn-arxiv", DATASET)
    lines = [b"" if node == 260 else b"%d" % label for node, label in enumerate(DATASET.labels)]
    rewrite(folder / "raw/node-label.csv.gz", lambda _: b"\n".join(lines) + b"\n")
    with pytest.raises(FarhopError, match="299 rows of labels"):
        ogb.load(workspace, "ogbn-arxiv")


def test_resaved_files_give_the_same_dataset(workspace):
    folder = write_ogb(workspace.mirror, "ogbn-arxiv", DATASET)
    key = ogb.load(workspace, "ogbn-arxiv").key
    for path in folder.rglob("*.csv.gz"):
        rewrite(path, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n\r\n")
    assert ogb.load(workspace, "ogbn-arxiv").key == key


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("raw/edge.csv.gz", lambda path: path.unlink(), "is missing"),
        ("raw/edge.csv.gz", lambda path: path.write_bytes(path.read_bytes()[:900]), "cannot be read"),
        ("raw/edge.csv.gz", lambda path: write_csv(path, DATASET.graph.edges[:-1]), "has 1,199 rows"),
        ("raw/edge.csv.gz", lambda path: write_csv(path, DATASET.graph.edges + 1), "names node 300"),
        ("raw/edge.csv.gz", lambda path: rewrite(path, lambda text: b"src,dst\n" + text), "'src'"),
        ("raw/edge.csv.gz", lambda path: rewrite(path, lambda text: text.replace(b",", b";")), ";"),
        ("raw/node-feat.csv.gz", lambda path: write_csv(path, DATASET.features * np.inf, "%g"), "inf for node 0"),
        ("raw/node-feat.csv.gz", lambda path: rewrite(path, lambda _: b""), "cannot be read"),
        ("raw/node-label.csv.gz", lambda path: write_csv(path, DATASET.labels + 40), "classes run from 0 to 39"),
        ("raw/node-label.csv.gz", lambda path: write_csv(path, np.c_[0:300, DATASET.labels]), "columns"),
        ("raw/num-node-list.csv.gz", lambda path: write_csv(path, [300, 5]), "one count"),
        ("split/time/test.csv.gz", lambda path: path.write_text("not gzip"), "cannot be read"),
    ],
)
def test_a_damaged_file_is_named_even_after_a_good_load(file, damage, message, workspace):
    path = write_ogb(workspace.mirror, "ogbn-arxiv", DATASET) / file
    ogb.load(workspace, "ogbn-arxiv")
    damage(path)
    with pytest.raises(FarhopError) as error:
        ogb.load(workspace, "ogbn-arxiv")
    assert str(path) in str(error.value)
    assert message in str(error.value)


def test_a_truncated_binary_archive_is_named(workspace):
    path = write_ogb(workspace.mirror, "ogbn-papers100M", DATASET) / "raw/data.npz"
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(FarhopError, match=r"data\.npz cannot be read"):
        ogb.load(workspace, "ogbn-papers100M")


def test_an_empty_folder_is_an_error_and_stays(workspace):
    (folder := workspace.mirror / "ogbn_arxiv").mkdir(parents=True)
    with pytest.raises(FarhopError, match=r"num-node-list\.csv\.gz is missing"):
        ogb.load(workspace, "ogbn-arxiv")
    assert folder.is_dir()


class TouchesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickled_split_wins_but_runs_no_code(workspace, tmp_path):
    path = write_ogb(workspace.mirror, "ogbn-arxiv", DATASET) / "split/time/split_dict.pt"
    torch.save({"train": np.arange(5), "valid": torch.arange(5, 9), "test": np.arange(9, 20)}, path)
    assert ogb.load(workspace, "ogbn-arxiv").valid.tolist() == [5, 6, 7, 8]
    torch.save({"train": TouchesAFile(tmp_path / "ran")}, path)
    with pytest.raises(FarhopError, match="holds more than arrays"):
        ogb.load(workspace, "ogbn-arxiv")
    assert not (tmp_path / "ran").exists()
