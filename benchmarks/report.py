"""The whole task=report command over 1,000 and 10,000 generated results, five seeds to a configuration.

The baseline is ten times the smaller report, so a `ratio` of at least 1 means that time grows no faster than the runs.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support.harness import compose, interleave, report, require

from farhop.runner.config.deciding import flat_settings

SIZES, SEEDS = (1000, 10_000), 5


def write_results(output: Path, count: int) -> None:
    random, settings = np.random.default_rng(0), flat_settings(compose("trick=rlu"))
    curve = "".join(json.dumps({"stage": 0, "epoch": epoch, "valid": 0.8}) + "\n" for epoch in range(1, 201))
    for index in range(count):
        number, seed = divmod(index, SEEDS)
        (folder := output / f"{number}_seed{seed}").mkdir(parents=True)
        result = {"format": 1, "status": "finished", "dataset": "made_up", "generated": True, "model": "gamlp"}
        result |= {
            "tricks": ["rlu"] if number % 2 else [],
            "seed": seed,
            "configuration": str(number),
            "metric": "accuracy",
        }
        result |= {"valid": random.normal(0.8, 0.01), "test": random.normal(0.8, 0.01), "parameters": 1, "seconds": 1}
        result |= {"command": [f"model.hidden={number}"], "settings": settings | {"model.hidden": number}}
        (folder / "result.json").write_text(json.dumps(result, indent=2))
        (folder / "metrics.jsonl").write_text(curve)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="farhop-benchmark-") as scratch:
        commands = {}
        for size in SIZES:
            write_results(Path(scratch, str(size)), size)
            command = [sys.executable, "-m", "farhop.runner", "task=report", f"output={scratch}/{size}"]
            commands[str(size)] = partial(
                subprocess.run, [*command, "wandb.mode=disabled"], check=True, capture_output=True
            )
        small, large = interleave(commands, rounds=3).values()
        rows = len(Path(scratch, str(SIZES[1]), "report.csv").read_text().splitlines()) - 1
        require(rows == SIZES[1] // SEEDS, f"the report has {rows} rows")
        report(10 * small / large, seconds={"1000": small, "10000": large})
