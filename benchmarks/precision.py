"""GAMLP+RLU on wordnet with the default bfloat16 products, against float32. `gain` is of the paired test accuracies."""

from statistics import fmean, stdev

from support.commands import Farhop, tables
from support.harness import cold_cache, mirror_or_skip, report, require

from farhop.models.ops.products import HAS_BFLOAT16

SETTINGS: tuple[str, ...] = (
    "model=gamlp",
    "trick=rlu",
    "auto.tries=1",
    "model.direction=undirected",
    "metric=accuracy",
    "runs=3",
)
# Those of the candidate `many_labels`.
SETTINGS += "model.hops=3", "model.input_dropout=0.2", "model.attention_dropout=0.2", "model.labels=cross_fitted"
SETTINGS += "train.weight_decay=1e-4", "train.class_weight=none", "trick.rlu.stages=2", "refit=false"

if __name__ == "__main__":
    mirror_or_skip()
    if not HAS_BFLOAT16:
        report(None, skipped="needs a processor with bfloat16 instructions")
    else:
        words = *tables("wordnet", nodes="nodes.csv.gz", edges="edges.csv.gz"), *SETTINGS
        with cold_cache() as root:
            results = {
                name: Farhop()(
                    root / name, *words, f"train.precision={name}", "device=cpu", "wandb.mode=disabled"
                ).results
                for name in ("float32", "auto")
            }
        seconds = {name: fmean(each["seconds"] for each in runs) for name, runs in results.items()}
        tests = {name: [each["test"] for each in runs] for name, runs in results.items()}
        constant = results["auto"][0]["constant"]["test"]
        require(min(tests["float32"]) > 2 * constant, f"the model has hardly learnt, with {tests}")
        gains = [rounded - exact for exact, rounded in zip(*tests.values(), strict=True)]
        report(
            seconds["float32"] / seconds["auto"], "cpu", gain=[fmean(gains), stdev(gains)], tests=tests, seconds=seconds
        )
