"""A grid of 24 short runs on Cora: one command, against one fresh process with an empty cache for each run.

Both sides start from an empty cache, log to W&B offline, and find the kernels compiled. The grid runs before and
after the baseline, and its mean time counts. `repeat_share` is the time of repeating the finished grid over that.
`spread` is the grid under hydra/launcher=joblib, with a job on each core.
"""

import json
import statistics
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from support.harness import mirror_or_skip, report, require, timed

MODELS, TRICKS, SEEDS = ("gamlp", "sgc", "gcn", "mlp"), ("none", "rlu"), 3
# The defaults, and GAMLP's first candidate alone, keep the runs short.
COMMON = ("dataset=cora", "auto.tries=1", "train.epochs=20", "device=cpu", "wandb.mode=offline")
GRID = ("-m", f"model={','.join(MODELS)}", f"trick={','.join(TRICKS)}", f"runs={SEEDS}")


def farhop(folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "farhop.runner", *arguments, *COMMON]
    subprocess.run([*command, f"output={folder}/output", f"cache={folder}/cache"], check=True, capture_output=True)


def one_by_one(folder: Path) -> None:
    for model, trick, seed in product(MODELS, TRICKS, range(SEEDS)):
        farhop(folder / f"{model}-{trick}-{seed}", f"model={model}", f"trick={trick}", f"seed={seed}")


def scores(folder: Path) -> dict[str, object]:
    results = folder.glob("**/output/*/result.json")
    return {path.parent.name: json.loads(path.read_bytes())["stages"] for path in results}


def measure(root: Path) -> None:
    farhop(root / "warm-up", "-m", f"model={','.join(MODELS)}")
    grids = [timed(partial(farhop, root / "before", *GRID))]
    baseline = timed(partial(one_by_one, root / "baseline"))
    grids.append(timed(partial(farhop, root / "after", *GRID)))
    spread = timed(partial(farhop, root / "spread", *GRID, "hydra/launcher=joblib"))
    repeat = statistics.median(timed(partial(farhop, root / "after", *GRID)) for _ in range(3))
    require(len(scores(root / "after")) == 24 and scores(root / "after") == scores(root / "baseline"), "scores differ")
    require(scores(root / "spread").keys() == scores(root / "after").keys(), "joblib made other runs")
    grid = statistics.fmean(grids)
    report(baseline / grid, baseline=baseline, grid=grids, spread=spread, repeat=repeat, repeat_share=repeat / grid)


if __name__ == "__main__":
    mirror_or_skip()
    with TemporaryDirectory(prefix="farhop-benchmark-") as scratch:
        measure(Path(scratch))
