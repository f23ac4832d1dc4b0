"""How often 90% sets hold labels that were hidden from `fit`, and how many of the doubted labels were flipped."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from farhop.runner import Predictor, fit, load_dataset

DRAWS, HIDDEN, FLIPPED = 10, 0.3, 0.05
OUTPUT = TemporaryDirectory()


def fitted(edges: Any, seed: int, **given: Any) -> Predictor:
    return fit(edges, "wandb.mode=disabled", refit=False, seed=seed, output=OUTPUT.name, **given)


def coverage(edges: Path, nodes: pd.DataFrame, label: str, seed: int, **given: Any) -> float:
    is_hidden = (np.random.default_rng(seed).random(len(nodes)) < HIDDEN) & nodes[label].notna().to_numpy()
    predictor = fitted(edges, seed, nodes=nodes.assign(**{label: nodes[label].mask(is_hidden)}), label=label, **given)
    sets, truth = predictor.predict_sets()[is_hidden], nodes[label][is_hidden].to_numpy()
    if "classes" in sets:
        return float(np.mean([each in found for each, found in zip(truth, sets["classes"], strict=True)]))
    return float(((sets["low"] <= truth) & (truth <= sets["high"])).mean())


def flipped_among_doubted(seed: int) -> float:
    cora, random = load_dataset("cora"), np.random.default_rng(seed)
    labels = np.array(cora.labels)
    flipped = random.choice(len(labels), round(FLIPPED * len(labels)), replace=False)
    labels[flipped] = (labels[flipped] + random.integers(1, cora.num_classes, len(flipped))) % cora.num_classes
    predictor = fitted(cora.graph.edges, seed, features=cora.features, labels=labels)
    return predictor.doubted_labels().index.isin(flipped).sum()


if __name__ == "__main__":
    pages, county = (Path(os.environ["FARHOP_MIRROR"], name) for name in ("facebook_pages", "us_county"))
    page_rows = pd.read_csv(pages / "facebook_target.csv")[["id", "page_type"]]
    counties = pd.read_csv(county / "nodes.csv", dtype={"fips": str})
    checks = {
        "cora": flipped_among_doubted,
        "us_county": lambda seed: coverage(county / "edges.csv", counties, "election", seed),
        "facebook_pages": lambda seed: coverage(
            pages / "facebook_edges.csv", page_rows, "page_type", seed, features=pages / "facebook.json"
        ),
    }
    for name, check in checks.items():
        found = pd.Series([check(seed) for seed in range(DRAWS)])
        print(
            f"{name}: {found.mean():.3f} ± {found.std():.3f}, from {found.min():.3f} to {found.max():.3f}", flush=True
        )
