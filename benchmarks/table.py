"""Loading generated tables with text ids, against DGL's CSVDataset, at 1M nodes and 10M edges and at a tenth of that.

Each load has a process of its own, with its imports done before the clock starts.
"""

import json
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
from support.harness import cold_cache, compose, report, require, timed

from farhop.data import import_dgl
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.settings import Settings

NODES, EDGES_PER_NODE, COLUMNS, CLASSES, ROUNDS = 1_000_000, 10, 8, 10, 3
META = "dataset_name: generated\nnode_data: [{file_name: nodes.csv}]\nedge_data: [{file_name: edges.csv}]\n"


def write_tables(folder: Path, nodes: int) -> None:
    """Plain numeric columns, which is what DGL reads fastest."""
    random = np.random.default_rng(0)
    ids = "user-" + pl.Series(random.permutation(10 * nodes)[:nodes]).cast(pl.String)
    columns = {f"x{index}": random.standard_normal(nodes).round(4) for index in range(COLUMNS)}
    ends = {name: ids[random.integers(nodes, size=EDGES_PER_NODE * nodes)] for name in ("src_id", "dst_id")}
    folder.mkdir()
    pl.DataFrame({"node_id": ids, "label": random.integers(CLASSES, size=nodes), **columns}).write_csv(
        folder / "nodes.csv"
    )
    pl.DataFrame(ends).write_csv(folder / "edges.csv")
    (folder / "meta.yaml").write_text(META, encoding="utf-8")


def load(who: str, folder: str) -> dict[str, Any]:
    config = compose("dataset=table", f"dataset.nodes='{folder}/nodes.csv'", f"dataset.edges='{folder}/edges.csv'")
    source, workspace, dgl = DatasetSource(config["dataset"]), Settings.parse(config).workspace(), import_dgl()
    # Writing its cache is no part of loading.
    dgl.data.CSVDataset.save = lambda _: None
    loaded: list[Any] = []
    before = psutil.Process().memory_info().rss
    if who == "dgl":
        seconds = timed(lambda: loaded.append(dgl.data.CSVDataset(folder, verbose=False)[0]))
    else:
        seconds = timed(lambda: loaded.append(source.load(workspace)))
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    (graph,) = loaded
    ends = np.stack(graph.edges(), axis=1) if who == "dgl" else graph.graph.edges
    labels = np.asarray(graph.ndata["label"] if who == "dgl" else graph.labels)
    # The two number their nodes differently, so compare the classes at each edge's ends.
    return {"seconds": seconds, "bytes": peak, "check": int((labels[ends] @ [CLASSES, 1]) @ np.arange(len(ends)))}


def main(cache: Path) -> None:
    sizes = {"tenth": NODES // 10, "full": NODES}
    for name, nodes in sizes.items():
        subprocess.run([sys.executable, __file__, "write", cache / name, str(nodes)], check=True)
    loads: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for _ in range(ROUNDS):
        for who, size in [("farhop", "tenth"), ("farhop", "full"), ("dgl", "full")]:
            done = subprocess.run([sys.executable, __file__, who, cache / size], capture_output=True, check=True)
            loads.setdefault((who, size), []).append(json.loads(done.stdout.splitlines()[-1]))
    require(loads["farhop", "full"][0]["check"] == loads["dgl", "full"][0]["check"], "the edges join other classes")
    seconds, memory = (
        {"_".join(key): statistics.median(each[figure] for each in runs) for key, runs in loads.items()}
        for figure in ("seconds", "bytes")
    )
    report(
        seconds["dgl_full"] / seconds["farhop_full"],
        seconds=seconds,
        peak_gib={name: size / 2**30 for name, size in memory.items()},
        time_growth=seconds["farhop_full"] / seconds["farhop_tenth"],
        memory_growth=memory["farhop_full"] / memory["farhop_tenth"],
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_tables(Path(sys.argv[2]), int(sys.argv[3]))
    elif sys.argv[1:]:
        print(json.dumps(load(*sys.argv[1:])))
    else:
        with cold_cache() as cache:
            main(cache)
