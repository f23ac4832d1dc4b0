"""How far a test score may lie from the score on all such nodes. docs/reports.md gives the methods."""

import json
from contextlib import suppress

import numpy as np

from farhop.runner.core.jackknife import GROUPS, variance_of
from farhop.runner.report.comparisons import LEVEL, SHARES_OF_NODES, overlap
from farhop.runner.report.results import Run
from farhop.runner.report.rows import Row, score_text
from farhop.runner.storage.result_file import DIAGNOSTICS_FILE

FEW_NODES = 1000


def interval_of(row: Row) -> tuple[float, float] | None:
    """At 1 - LEVEL, for the mean test score. None unless the nodes that it rests on are few."""
    run, score = row.first, row.mean("test")
    if not 0 < (nodes := _telling_nodes(run)) < FEW_NODES:
        return None
    from scipy.special import betaincinv, stdtrit

    # More seeds on one split meet the same test nodes.
    share = min(1, 1 / len({each.protocol.get("number") for each in row.runs.values()}) + overlap(run))
    if run.metric.bounds == (0, 1):
        hits, misses = score * nodes / share, (1 - score) * nodes / share
        low = betaincinv(hits, misses + 1, LEVEL / 2) if hits else 0
        return float(low), float(betaincinv(hits + 1, misses, 1 - LEVEL / 2) if misses else 1)
    best = run.metric.bounds[run.metric.higher_is_better]
    if nodes < 2 or score == best or not all(left_out := row.values("test_jackknife")):
        return None
    quantile = stdtrit(min(nodes, GROUPS) - 1, 1 - LEVEL / 2)
    if np.isinf(best):  # Nothing is known of a user's metric.
        margin = float(quantile * np.sqrt(share * variance_of(np.array(left_out)).mean()))
        return (score - margin, score + margin) if margin else None
    # An error is skewed and never negative, so its logarithm gets the interval.
    relative_variance = variance_of(np.array(left_out)).mean() / (score - best) ** 2
    # Few nodes often miss the large errors. With normal errors, an RMSE varies by the second term.
    spread = np.sqrt(share * max(relative_variance, 1 / (2 * nodes)))
    factor = float(np.exp(spread * quantile))
    ends = best + (score - best) * factor, best + (score - best) / factor
    return min(ends), max(ends)


def interval_text(row: Row) -> str:
    return " to ".join(score_text([end], row.first.metric) for end in interval_of(row) or ())


def _telling_nodes(run: Run) -> float:
    """A score that weighs classes alike rests on the few nodes of the small ones."""
    nodes = run.split.get("test", 0)
    if run.metric.bounds == (0, 1) and run.metric.name not in SHARES_OF_NODES:
        with suppress(OSError, ValueError, LookupError, TypeError, ZeroDivisionError):
            support = [*filter(None, json.loads((run.folder / DIAGNOSTICS_FILE).read_bytes())["support"])]
            is_ranked = run.metric.ranks and len(support) <= 2
            return min(support) if is_ranked else min(nodes, len(support) ** 2 / sum(1 / each for each in support))
    return nodes
