"""One epoch of sampled JK-Net on a generated graph of 1M nodes and 20M edges, from a cold cache, with memory_gb=4.

The command generates and indexes the graph, trains, and scores the validation and test nodes with every neighbour.
There is no baseline to time, so `ratio` is the budget over the peak memory, mapped files included. It needs Linux.
"""

import json

from support.harness import cold_cache, report, require
from support.watch import watch

MEMORY_GB, CLASSES = 4, 20
GRAPH = "dataset=synthetic", "dataset.nodes=1000000", "dataset.degree=40", "dataset.features=100"
MODEL = "model=jknet", "model.conv=sage", "model.layers=3", "model.hidden=128"
TRAINING = "train.fanouts=[5,10,15]", "train.batch_size=1024", "train.epochs=1", "device=cpu"

if __name__ == "__main__":
    with cold_cache() as folder:
        measured = watch(folder, *GRAPH, f"dataset.classes={CLASSES}", *MODEL, *TRAINING, f"memory_gb={MEMORY_GB}")
        (path,) = folder.glob("output/*/result.json")
        result = json.loads(path.read_text(encoding="utf-8"))
    require(result["test"] > 10 / CLASSES, "the model did not learn, so the blocks may be wrong")
    report(
        MEMORY_GB / measured["peak_resident_gib"],
        command=measured,
        training_and_scoring_seconds=result["seconds"],
        training_nodes=result["split"]["train"],
        test_accuracy=result["test"],
    )
