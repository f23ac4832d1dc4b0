"""How often a report claims a difference between two simulated methods. Prints the table in docs/reports.md.

python results/verdicts.py
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from farhop.runner.core.jackknife import GROUPS, groups_of
from farhop.runner.report.analysis import analyse
from farhop.runner.report.results import Run
from farhop.runner.report.rows import rows_of
from farhop.runner.storage.upgrade import upgraded_result

ACCURACY = 0.8
REPORTS = 2000
# A node's difficulty has deviation 1. Each method finds some nodes harder, and so does each run. Two methods then
# differ on about 8% of the nodes. A run or a split also moves all nodes at once, by about 0.4 points.
BY_METHOD, BY_RUN, OF_ALL_NODES = 0.2, 0.17, 0.015


class Design(NamedTuple):
    """Seeds take the splits in turn."""

    nodes: int
    test: int
    splits: int
    seeds: int
    deterministic: bool


DESIGNS = {
    "Deterministic, 1,000 test nodes, 5 seeds": Design(1640, 1000, 1, 5, True),
    "1,000 test nodes, 3 seeds": Design(1640, 1000, 1, 3, False),
    "1,000 test nodes, 10 seeds": Design(1640, 1000, 1, 10, False),
    "Deterministic, 10 splits of 183 nodes, 50 seeds": Design(183, 37, 10, 50, True),
    "10 overlapping splits of 2,708 nodes": Design(2708, 542, 10, 10, False),
    "10 overlapping splits of 20,000 nodes": Design(20_000, 4000, 10, 10, False),
    "20,000 test nodes, 10 seeds": Design(40_000, 20_000, 1, 10, False),
}


def simulated_runs(design: Design, gain: float, random: np.random.Generator) -> list[Run]:
    """On a newly drawn graph. Over all graphs, the second method's accuracy is higher by `gain`."""
    difficulty, runs = random.normal(size=design.nodes), []
    tests = [random.choice(design.nodes, design.test, replace=False) for _ in range(design.splits)]
    rest, groups = design.nodes - design.test, groups_of(np.arange(design.nodes)).astype(int)
    for model, accuracy in [("first", ACCURACY), ("second", ACCURACY + gain)]:
        own = difficulty + BY_METHOD * random.normal(size=design.nodes)
        limit = ndtri(accuracy) * np.sqrt(1 + BY_METHOD**2 + BY_RUN**2 + OF_ALL_NODES**2)
        # Splits share training nodes, and so a part of their luck.
        shared, outcomes = random.normal(), {}
        share = design.test / design.nodes if design.splits > 1 else 0
        for seed in range(design.seeds):
            nodes = tests[number := seed % design.splits]
            if (key := number if design.deterministic else seed) not in outcomes:
                # One deterministic run has no luck that another run could reveal.
                luck = np.sqrt(share) * shared + np.sqrt(1 - share) * random.normal()
                luck *= not design.deterministic or design.splits > 1
                is_right = own[nodes] + BY_RUN * random.normal(size=len(nodes)) + OF_ALL_NODES * luck < limit
                hits, sizes = (np.bincount(groups[nodes], weights, GROUPS) for weights in (is_right, None))
                left_out = ((hits.sum() - hits) / (sizes.sum() - sizes)).tolist()
                outcomes[key] = {"test": is_right.mean(), "test_jackknife": left_out}
            about = {"dataset": "simulated", "model": model, "configuration": model, "tricks": [], "seed": seed}
            about |= {"folder": "", "metric": "accuracy", "valid": 0, "parameters": 0, "seconds": 0}
            about |= {"split": {"train": rest, "test": design.test}, "settings": {}, "generated": True}
            about |= {"protocol": {"split": "random", "number": number}}
            runs.append(Run.model_validate(upgraded_result(about | outcomes[key], Path())))
    return runs


def claims(design: Design, gain: float, reports: int) -> float:
    """The share of reports that claim any difference or, where there is a gain, that one."""
    random, wanted, count = np.random.default_rng(0), ("better",) if gain else ("better", "worse"), 0
    for _ in range(reports):
        report = analyse(rows_of(simulated_runs(design, gain, random)), [], None, [])
        count += any(row.comparison and row.comparison.verdict in wanted for row in report.rows)
    return count / reports


if __name__ == "__main__":
    reports = int(sys.argv[1]) if sys.argv[1:] else REPORTS
    print("| Design | No difference | One point | Three points |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        shares = (claims(design, gain, reports // 4 if gain else reports) for gain in (0, 0.01, 0.03))
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
