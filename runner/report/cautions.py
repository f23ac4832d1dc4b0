"""What a good-looking score can hide: a model that needs no graph or is no better than one answer, and rare classes."""

import numpy as np

from farhop.runner.core.jackknife import variance_of
from farhop.runner.report.intervals import interval_of
from farhop.runner.report.rows import Row, score_text

NAMED_CLASSES = 3


def cautions_of(row: Row) -> list[str]:
    return [caution for caution in (_no_better_than_constant(row), _rare_classes(row)) if caution]


def use_of_the_graph(row: Row) -> str | None:
    """A difference within the test score's 95% interval is a tie."""
    if (plain := row.baseline("without_edges")) is None or row.parts == ["mlp"]:
        return None
    metric, score, left_out = row.first.metric, row.mean("test"), row.first.test_jackknife
    margin = 2 * variance_of(np.array(left_out)) ** 0.5 if left_out else 0
    low, high = interval_of(row) or (score - margin, score + margin)
    verdict = "The graph seems to help" if metric.merit(score - plain) > 0 else "The graph did not help"
    return (
        f"{'The graph made no clear difference' if low <= plain <= high else verdict}: the test {metric.name} is "
        f"{metric.text(score)}, and {metric.text(plain)} for a small MLP without the edges."
    )


def _no_better_than_constant(row: Row) -> str | None:
    metric = row.first.metric
    for part, nodes in [("test", "test"), ("valid", "validation")]:
        if (constant := row.baseline("constant", part)) is not None and metric.merit(row.mean(part) - constant) <= 0:
            return (
                f"Warning: {metric.text(row.mean(part))} on the {nodes} nodes is no better than the same answer for "
                f"every node, which scores {metric.text(constant)}."
            )
    return None


def _rare_classes(row: Row) -> str | None:
    """A split can make a class rare for some seeds only."""
    found = [run.rare for run in row.runs.values() if run.rare]
    if not found or (metric := found[0].metric) is row.first.metric:
        return None
    found, names = [each for each in found if each.metric is metric], found[0].classes
    more = f" and {len(names) - NAMED_CLASSES:,} more" if names[NAMED_CLASSES:] else ""
    seeds = "" if len(found) == len(row.runs) else f" for {len(found)} of the seeds"
    scores = score_text([each.test for each in found], metric) + metric.unit
    constant = metric.text(sum(each.constant for each in found) / len(found))
    return (
        f"The {'classes' if names[1:] else 'class'} {', '.join(names[:NAMED_CLASSES])}{more} "
        f"{'are' if names[1:] else 'is'} rare{seeds}. {metric.name} on the test nodes is {scores}, where the same "
        f"answer for every node scores {constant}."
    )
