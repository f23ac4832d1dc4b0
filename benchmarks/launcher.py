"""The README's grid with a job on each core, against the same grid in one process that has every core.

The one process runs before and after, and its mean time counts. Both find the cache filled and the kernels compiled.
"""

import json
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from support.harness import cold_cache, mirror_or_skip, report, require, timed

GRID = "-m", "dataset=cora", "model=gcn,gat,sage,gamlp", "auto.tries=1", "runs=5", "device=cpu", "wandb.mode=offline"
# Another number of threads rounds differently, which moves single runs.
LARGEST_GAP = 0.01


def farhop(output: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "farhop.runner", *GRID, *arguments, f"output={output}"]
    subprocess.run(command, check=True, capture_output=True)


def scores(output: Path) -> dict[str, float]:
    return {path.parent.name: json.loads(path.read_bytes())["valid"] for path in output.glob("*/result.json")}


def measure(root: Path) -> None:
    farhop(root / "warm-up", "train.epochs=1")
    before = timed(partial(farhop, root / "before"))
    spread = timed(partial(farhop, root / "spread", "hydra/launcher=joblib"))
    after = timed(partial(farhop, root / "after"))
    plain, parallel = scores(root / "after"), scores(root / "spread")
    require(len(plain) == 20 and plain.keys() == parallel.keys(), "joblib made other runs")
    require(abs(statistics.fmean(plain[name] - parallel[name] for name in plain)) < LARGEST_GAP, "scores differ")
    report((before + after) / 2 / spread, one_process=[before, after], joblib=spread)


if __name__ == "__main__":
    mirror_or_skip()
    with cold_cache() as folder:
        measure(folder)
