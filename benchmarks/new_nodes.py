"""The default model scores ten new nodes of wordnet, against `predict` on the whole grown graph.

The model learns on the graph without 100 nodes, which come back ten at a time with their edges to it.
"""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from support.harness import cold_cache, interleave, mirror_or_skip, report, require, timed

from farhop.runner import fit, predict

HELD_BACK, AT_ONCE = 100, 10


def main(mirror: Path, root: Path) -> None:
    nodes, edges = (pd.read_csv(mirror / "wordnet" / f"{name}.csv.gz") for name in ("nodes", "edges"))
    ends, later = edges[["source", "target"]], nodes.sample(HELD_BACK, random_state=0)
    old = nodes.drop(later.index)
    is_old = ends.isin(set(old["id"])).all(axis=1)
    predictor = fit(edges[is_old], "wandb.mode=disabled", nodes=old, device="cpu", output=root / "outputs")
    batches = []
    for start in range(0, HELD_BACK, AT_ONCE):
        rows = later[start : start + AT_ONCE].assign(label=None, split=None)
        batches.append((edges[~is_old & ends.isin({*old["id"], *rows["id"]}).all(axis=1)], rows))
    turns, found = cycle(batches), {}

    def added() -> None:
        further, rows = next(turns)
        found["added"] = predictor.predict_proba(further, nodes=rows)

    def whole() -> None:
        grown, rows = pd.concat([edges[is_old], batches[0][0]]), pd.concat([old, batches[0][1]])
        frame = predict(grown, list(root.glob("outputs/*_seed0")), "predict.probabilities=true", nodes=rows)
        found["whole"] = frame.filter(like="probability").loc[batches[0][1]["id"]]

    def cache_bytes() -> int:
        return sum(path.stat().st_size for path in root.glob("derived*/*/*"))

    size, first = cache_bytes(), timed(added)
    answered, each = found["added"], [timed(added) for _ in batches]
    growth, seconds = cache_bytes() - size, interleave({"whole": whole, "added": added}, 3)
    gap = float(np.abs(answered.to_numpy() - found["whole"].to_numpy()).max())
    require(gap < 1e-3, f"probabilities differ by {gap:.2g}")
    figures = {"seconds": np.median(each), "slowest": max(each), "first_call": first, "whole": seconds["whole"]}
    report(seconds["whole"] / float(np.median(each)), "cpu", **figures, gap=gap, cache_growth=growth)


if __name__ == "__main__":
    datasets = mirror_or_skip()
    with cold_cache() as scratch:
        main(datasets, scratch)
