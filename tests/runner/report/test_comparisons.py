"""A report's statistics, and which rows it compares."""

import numpy as np
import pandas as pd
import pytest
import verdicts
from helpers import MODELS, slow
from reports import report_of, result, seeds
from scipy import stats

from farhop.runner.config import catalog
from farhop.runner.core.jackknife import groups_of, scores_without_each_group, variance_of
from farhop.runner.core.metrics import METRICS
from farhop.runner.report.comparisons import Comparison, correct
from farhop.runner.report.matching import _scores


def compared(baseline, other, **fields):
    return report_of([*seeds(baseline, **fields), *seeds(other, tricks=["rlu"], valid=1, **fields)]).rows[0].comparison


@pytest.mark.parametrize("count", [3, 5, 10, 100])
def test_where_only_seeds_vary_the_test_is_scipys(count):
    baseline, other = np.random.default_rng(count).normal([[0.8], [0.81]], 0.01, (2, count))
    ours, theirs = compared(baseline, other, metric="r2"), stats.ttest_rel(other, baseline)
    assert (ours.difference, ours.p, ours.adjusted) == pytest.approx(((other - baseline).mean(), *[theirs.pvalue] * 2))
    assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()))


def test_overlapping_splits_get_nadeau_and_bengios_variance_and_count_once():
    gains, sizes = np.random.default_rng(0).normal(0.01, 0.01, 10), {"train": 60, "valid": 20, "test": 20}
    t = gains.mean() / np.sqrt((1 / 10 + 20 / 80) * gains.var(ddof=1))
    for runs in (10, 50):
        results = [
            result(model, seed=seed, test=factor * gains[seed % 10], metric="r2", split=sizes)
            | {"protocol": {"split": "fixed", "number": seed % 10}}
            for model, factor in [("gcn", 0), ("mlp", 1)]
            for seed in range(runs)
        ]
        assert report_of(results).rows[1].comparison.p == pytest.approx(2 * stats.t.sf(t, 9))


def test_the_jackknife_gives_the_variance_of_a_mean():
    random, nodes = np.random.default_rng(0), np.arange(0, 4000, 20)
    samples = random.normal(5, 2, (300, len(nodes)))
    left_out = [scores_without_each_group(lambda x, _: x.mean(), nodes, each, each) for each in samples]
    assert variance_of(np.array(left_out)).mean() == pytest.approx(4 / len(nodes), rel=0.06)
    # Stored results depend on these.
    assert groups_of(np.arange(8)).tolist() == [19, 18, 7, 13, 15, 2, 11, 4]
    only_one = (nodes == 0)[:, None]
    assert scores_without_each_group(METRICS["average_precision"].compute, nodes, only_one, samples[:1].T) is None


def test_copies_of_a_deterministic_run_are_no_evidence(farhop):
    grid = "-m", "dataset=digits", "model=label_propagation", "model.alpha=0.9,0.88"
    tables = [pd.read_csv(farhop(*grid, f"runs={runs}").output / "report.csv").dropna(subset="p") for runs in (3, 8)]
    assert tables[0]["test_gain"].item() != 0
    assert tables[0]["p"].item() == pytest.approx(tables[1]["p"].item())
    assert tables[0]["p"].item() > 0.05


@pytest.mark.parametrize(
    "name", [name if verdicts.DESIGNS[name].nodes < 3000 else slow(name) for name in verdicts.DESIGNS]
)
def test_no_design_claims_a_difference_that_is_not_there(name):
    assert 200 * verdicts.claims(verdicts.DESIGNS[name], 0, 200) <= stats.binom.ppf(0.99, 200, 0.05)
    assert verdicts.claims(verdicts.DESIGNS[name], 0.15, 20) >= 0.9


def test_holms_correction():
    comparisons = [Comparison(5, p=p) for p in (0.01, 0.04, 0.03, None, 0.005, 0.9)]
    correct(comparisons)
    assert [each.adjusted for each in comparisons] == pytest.approx([0.04, 0.09, 0.09, None, 0.025, 0.9])


@pytest.mark.parametrize(
    ("configurations", "count", "test_nodes", "deviation"), [(2, 10, 1000, 0.01), (8, 5, 1000, 0.01), (6, 3, 37, 0.02)]
)
def test_equal_configurations_are_called_different_in_at_most_a_twentieth_of_reports(
    configurations, count, test_nodes, deviation
):
    random, claims, reports = np.random.default_rng(0), 0, 600
    for _ in range(reports):
        # A seed's split helps or hurts all alike, and scores move in steps of one node.
        scores = 0.7 + random.normal(0, 0.02, count) + random.normal(0, deviation, (configurations, count))
        results = [
            each
            for number, tests in enumerate(np.round(scores * test_nodes) / test_nodes)
            for each in seeds(tests, settings={"train.lr": number}, split={"test": test_nodes})
        ]
        claims += any(
            row.comparison and row.comparison.verdict in ("better", "worse") for row in report_of(results).rows
        )
    assert claims <= stats.binom.ppf(0.99, reports, 0.05)


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.05], "too few seeds to tell"),
        ([0.05, 0.051], "too few seeds to tell"),
        ([0.01, -0.01, 0.02], "too few seeds to tell"),
        ([0.05, 0.051, 0.047], "better"),
        ([-0.05] * 3, "worse"),
        ([0.001] * 3, "too few seeds to tell"),
        ([0] * 5, "no clear difference"),
        ([0.01, -0.01, 0.02, 0, -0.03], "no clear difference"),
    ],
)
def test_verdicts(gains, verdict):
    other = seeds([0.8 + gain for gain in gains], model="mlp", valid=1)
    assert report_of([*seeds([0.8] * 5), *other]).rows[0].comparison.verdict == verdict


def test_only_shared_seeds_pair_and_the_whole_report_is_one_family():
    here = [*seeds([0.8, 0.7, 0.6, 0.1]), *seeds([0.81, 0.72, 0.63], model="mlp"), result("sgc", seed=9)]
    there = [each | {"dataset": "other", "configuration": f"other {each['model']}"} for each in here]
    report = report_of(here + there)
    found = {row.first.model: row.comparison for row in report.sections[0].rows}
    assert (found["mlp"].pairs, found["mlp"].difference) == (3, pytest.approx(0.02))
    assert found["mlp"].adjusted == pytest.approx(2 * found["mlp"].p)
    assert (found["gcn"], found["sgc"].verdict, report.tests) == (None, "no shared seeds", 2)


def test_validation_ranks_and_no_score_chooses_the_baseline():
    results = [result(tricks=["rlu"], valid=0.7, test=0.9), result("mlp", valid=0.5), result(valid=0.9, test=0.1)]
    (section,) = report_of(results).sections
    assert ([row.label for row in section.rows], section.baseline.label) == (["gcn", "gcn+rlu", "mlp"], "mlp")


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("gcn", "gcn train.lr=0.1"),
        ("rlu+scr", "gcn+rlu+scr train.lr=0.1"),
        ("model=gcn trick=[scr,rlu]", "gcn+rlu+scr train.lr=0.1"),
        ("trick=none train.lr=1e-3", "gcn train.lr=0.001"),
        ("gcn_0.001", "gcn train.lr=0.001"),
        ("model=sage", "mlp"),
    ],
)
def test_the_baseline_can_be_named(words, label):
    rates = [([], 0.1), ([], 0.001), (["rlu", "scr"], 0.1)]
    report = report_of(
        [result("mlp"), *(result(tricks=tricks, settings={"train.lr": lr}) for tricks, lr in rates)], words
    )
    assert report.sections[0].baseline.label == label
    assert bool(report.notes) == (words == "model=sage")


def test_only_settings_that_differ_are_shown():
    same = {"train.epochs": 5, "model.hidden": 8, "train.lr": 0.1}
    results = [
        result(settings=same),
        result(settings=same | {"model.hidden": 16}),
        result(tricks=["rlu"], settings=same | {"trick.rlu.weight": 1}),
        result(
            "mlp", settings=same | {"model.hidden": 99, "train.lr": 0.5}, command=["train.lr=0.5", "train.epochs=5"]
        ),
        result("mine", settings=same, configuration="before an edit"),
        result("mine", settings=same, configuration="after"),
    ]
    assert [row.label for row in report_of(results).rows] == [
        "gcn model.hidden=8",
        "gcn model.hidden=16",
        "gcn+rlu model.hidden=8",
        "mlp train.lr=0.5",
        "mine configuration=before an edit",
        "mine configuration=after",
    ]


def test_other_data_splits_or_metrics_are_never_compared():
    changes = [{}, {"data": "edited"}, {"metric": "macro_f1"}, {"setup": "drawn", "protocol": {"split": "random"}}]
    report = report_of([result(configuration=str(number), **change) for number, change in enumerate(changes)])
    assert [section.title.removeprefix("made_up (generated)") for section in report.sections] == [
        " split=public data=same, accuracy",
        " split=public data=edited, accuracy",
        ", macro_f1",
        " split=random, accuracy",
    ]


@pytest.mark.parametrize(
    ("change", "published"),
    [
        ({}, 0.815),
        ({"model": "gamlp", "settings": {"model.attention": "jk"}}, 0.843),
        ({"model": "grand", "tricks": ["scr"]}, 0.854),
        ({"tricks": ["rlu"]}, None),
        ({"generated": True}, None),
        ({"metric": "macro_f1"}, None),
        ({"split": {"train": 70}}, None),
        ({"protocol": {"split": "per_class"}}, None),
        ({"protocol": {"split": "public", "inductive": True}}, None),
    ],
)
def test_a_published_score_stands_only_beside_its_own_protocol(change, published):
    (row,) = report_of([result(**{"dataset": "cora", "generated": False, **change})]).rows
    assert (row.published and row.published[0]) == pytest.approx(published)


@pytest.mark.parametrize("dataset", catalog.options("published"))
def test_published_scores_name_what_exists(dataset):
    known = catalog.setting_names() | {"model", "split", "train_nodes", "trick"}
    assert dataset in catalog.options("dataset")
    for conditions, (score, _) in _scores(catalog.options("published")[dataset]):
        assert dict(conditions).keys() <= known
        assert dict(conditions)["model"] in [*MODELS, "grand"]
        assert 0.4 < score < 1
