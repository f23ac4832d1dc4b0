"""Prepare and train on generated graphs in ogbn-papers100M's layout, at a hundredth and a tenth of its size.

The farhop command runs the published GAMLP+RLU recipe with memory_gb=4, for two stages of two epochs. There is no
baseline that fits, so `ratio` is ten times the small graph's time over the large one's: 1 means linear growth.
It needs Linux and 35 GiB of temporary disk space. An argument replaces the 10 that the size is divided by.
"""

import gzip
import json
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from support.harness import cold_cache, report, require
from support.watch import watch

from farhop.data.loaders.synthetic import Communities

NODES, EDGES, FEATURES, CLASSES = 111_059_956, 1_615_685_872, 128, 172
SPLITS = {"train": 1_207_179, "valid": 125_265, "test": 214_338}
NODES_PER_COMMUNITY, MEMORY_GB = 2000, 4
SETTINGS = "experiment=ogbn-papers100M/gamlp_rlu", "trick.rlu.stages=2", "train.epochs=2", "device=cpu"


def write_member(archive: zipfile.ZipFile, key: str, shape: tuple[int, ...], dtype: str, pieces: Iterable[Any]) -> None:
    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, {"descr": dtype, "fortran_order": False, "shape": shape})
        for piece in pieces:
            member.write(np.asarray(piece, dtype).tobytes())


def generate(folder: Path, divisor: int) -> None:
    """The large archive is left uncompressed, since deflating random floats takes longer than all the rest."""
    nodes, edges = NODES // divisor, EDGES // divisor
    source = Communities(nodes, nodes // NODES_PER_COMMUNITY, CLASSES, seed=0)
    (folder / "raw").mkdir(parents=True)
    with zipfile.ZipFile(folder / "raw" / "data.npz", "w") as archive:
        ends = (piece[:, end] for end in (0, 1) for piece in source.edges(edges, within=0.8))
        write_member(archive, "edge_index", (2, edges), "<i8", ends)
        write_member(archive, "node_feat", (nodes, FEATURES), "<f4", source.features(FEATURES, noise=6))
        write_member(archive, "num_nodes_list", (1,), "<i8", [[nodes]])
        write_member(archive, "num_edges_list", (1,), "<i8", [[edges]])

    (folder / "split" / "time").mkdir(parents=True)
    labels, unused = np.full((nodes, 1), np.nan, np.float32), np.random.default_rng(1).permutation(nodes)
    for name, size in SPLITS.items():
        ids, unused = np.split(unused, [size // divisor])
        labels[ids, 0] = source.labels[ids]
        with gzip.open(folder / "split" / "time" / f"{name}.csv.gz", "wt") as file:
            np.savetxt(file, ids, fmt="%d")
    np.savez_compressed(folder / "raw" / "node-label.npz", node_label=labels)


def measure(divisor: int, batch_size: int) -> dict[str, Any]:
    limited = *SETTINGS, f"memory_gb={MEMORY_GB}", f"train.batch_size={batch_size}"
    with cold_cache() as folder:
        generate(folder / "mirror" / "ogbn_papers100M", divisor)
        prepare, train = watch(folder, *limited, "task=prepare"), watch(folder, *limited)
        (path,) = folder.glob("output/*/result.json")
        test = json.loads(path.read_text(encoding="utf-8"))["test"]
    print(f"1/{divisor}: prepare {prepare}, train {train}, test accuracy {test:.3f}")
    return {"prepare": prepare, "train": train, "seconds": prepare["seconds"] + train["seconds"], "test_accuracy": test}


if __name__ == "__main__":
    divisor = int(sys.argv[1]) if sys.argv[1:] else 10
    # The recipe's 5,000 at a tenth of the size. A smaller graph gets as many steps, or its model would learn nothing.
    batch_size = 50_000 // max(divisor, 10)
    small, large = measure(10 * divisor, batch_size), measure(divisor, batch_size)
    require(large["test_accuracy"] > 20 / CLASSES, "the model did not learn, so the hops may be wrong")
    growth = large["seconds"] / small["seconds"]
    report(10 / growth, growth=growth, divisor=divisor, small=small, large=large)
