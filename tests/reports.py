"""Generated results, as a report reads them."""

import json

from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.report.analysis import analyse
from farhop.runner.report.results import Run
from farhop.runner.report.rows import rows_of
from farhop.runner.storage.upgrade import ABSENT_FIELDS

MARKUP = '=1+1<img src=x onerror="document.title=1">|*a*_b_ & $x$ \\input{y}% [z](w)'


def result(model="gcn", tricks=(), seed=0, valid=0.8, test=0.8, settings=None, **fields):
    settings = settings or {}
    about = {
        "format": 1,
        "status": "finished",
        "dataset": "made_up",
        "generated": True,
        "model": model,
        "tricks": list(tricks),
        "seed": seed,
        "configuration": "_".join([model, *tricks, *map(str, settings.values())]),
        "metric": "accuracy",
        "valid": valid,
        "test": test,
        "parameters": 1000,
        "seconds": 2.0,
        "split": {"train": 140, "valid": 500, "test": 1000},
        "data": "same",
        "command": [f"model={model}"],
        "settings": settings,
    }
    current = {"results_version": RESULTS_VERSION, "setup": fields.get("data", "same"), "tried": 1, "tuned_over": 1}
    return ABSENT_FIELDS | about | current | fields


def seeds(tests, **fields):
    return [result(seed=seed, test=test, **{"valid": test, **fields}) for seed, test in enumerate(tests)]


def report_of(results, baseline=None):
    return analyse(rows_of([Run(**each, folder="nowhere") for each in results]), [], baseline, [])


def write_results(output, results):
    for number, each in enumerate(results):
        (folder := output / f"run{number}").mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(each | {"started": each.get("started") or f"{number:09}"}))
        stages = range(1 + 2 * ("rlu" in each.get("tricks", ())))
        lines = [{"stage": stage, "epoch": epoch, "valid": epoch / 10} for stage in stages for epoch in range(1, 6)]
        (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
