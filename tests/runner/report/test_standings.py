"""The table of methods against datasets."""

from itertools import permutations, product

import numpy as np
import pytest
from reports import MARKUP, seeds
from scipy import stats

from farhop.runner.report import rank_tests
from farhop.runner.report.grid_cells import cells_of
from farhop.runner.report.names import Names
from farhop.runner.report.results import Run
from farhop.runner.report.sheets import csv_of
from farhop.runner.report.standings import Standings
from farhop.runner.report.standings_sheet import sheet_of
from farhop.runner.report.table import Table


def cells_with(scores, **fields):
    """From each model's mean on each dataset."""
    return cells_of(
        [
            ([f"dataset=d{number}", f"model={model}"], [Run(**each, folder="") for each in results], None)
            for model, means in scores.items()
            for number, mean in enumerate(means)
            for results in [seeds(mean + np.array([-0.001, 0, 0.001]), model=model, dataset=f"d{number}", **fields)]
        ]
    )


def test_ranks_share_ties_and_a_dagger_needs_no_clear_difference():
    standings = Standings.of(cells := cells_with({"far": [0.5, 0.9], "near": [0.795, 0.7], "best": [0.8, 0.9]}))
    assert {method: [entry[1:3] for entry in each.values()] for method, each in standings.entries.items()} == {
        "best": [(1, True), (1.5, True)],
        "far": [(3, False), (1.5, True)],
        "near": [(2, True), (3, False)],
    }
    assert list(standings.entries) == ["best", "far", "near"]
    assert sheet_of(Table(cells)).as_markdown().splitlines()[2:5] == [
        "| best | **80.00 ± 0.10** | **90.00 ± 0.10** | 1.25 |",
        "| far | 50.00 ± 0.10 | **90.00 ± 0.10** | 2.25 |",
        "| near | <ins>79.50 ± 0.10</ins>† | <ins>70.00 ± 0.10</ins> | 2.50 |",
    ]
    assert list(Standings.of(cells_with({"high": [0.9], "low": [0.1]}, metric="rmse")).entries) == ["low", "high"]


def test_across_datasets_the_tests_are_friedmans_and_wilcoxons():
    base = np.random.default_rng(0).uniform(0.5, 0.8, 8)
    scores = {"a": base + np.linspace(0.02, 0.1, 8), "b": base, "c": base + np.linspace(-0.01, 0.011, 8)}
    standings = Standings.of(cells_with(scores))
    # The orders in which one method wins all eight, and a few more.
    assert 3 / 3**8 <= standings.friedman < 0.003
    assert standings.told_apart == {("a", "b"), ("a", "c")}
    assert not Standings.of(cells_with({name: each[:5] for name, each in scores.items()})).told_apart


def test_thirteen_wins_and_a_tie_tell_nine_methods_apart():
    scores = {f"m{method}": 0.5 + 0.002 * method * np.arange(14) for method in range(9)}
    assert len(Standings.of(cells_with(scores)).told_apart) == 36


def test_friedmans_p_is_exact_for_few_datasets():
    assert Standings.of(cells_with({"a": [0.9] * 3, "b": [0.5] * 3, "c": [0.5] * 3})).friedman == pytest.approx(1 / 9)


@pytest.mark.parametrize(("gains", "p"), [(range(6), 2 / 2**5), (range(14), 2 / 2**13), ([0, 0], 1), ([1, -1], 1)])
def test_wilcoxons_p_is_exact(gains, p):
    assert rank_tests.wilcoxon(gains) == pytest.approx(p)


@pytest.mark.parametrize("seed", range(5))
def test_both_tests_agree_with_counting_every_order(seed, monkeypatch):
    random = np.random.default_rng(seed)
    gains = random.choice([-2, -1, 1, 2, 3], 9)
    ranks = stats.rankdata(abs(gains))
    extremes = abs(np.array(list(product([-1, 1], repeat=9))) @ ranks) >= abs(np.sign(gains) @ ranks)
    assert rank_tests.wilcoxon([0, *gains]) == pytest.approx(extremes.mean())

    ranks = stats.rankdata(random.integers(3, size=(3, 4)) + np.arange(4) // 2, axis=1)
    spreads = np.square(np.sum(list(product(*map(permutations, ranks))), axis=1)).sum(axis=1)
    assert rank_tests.friedman(ranks) == pytest.approx(counted := np.mean(spreads >= spreads[0]))
    monkeypatch.setattr(rank_tests, "factorial", lambda _: 10**9)
    assert rank_tests.friedman(ranks) == pytest.approx(counted, abs=0.005)


@pytest.mark.parametrize(("methods", "needed"), [(2, 6), (3, 7)])
def test_the_stated_number_of_datasets_is_the_first_to_find_a_difference(methods, needed):
    def among(datasets):
        gaps = np.linspace(0.01, 0.02, datasets)
        return Standings.of(cells_with({f"m{method}": 0.5 + method * gaps for method in range(methods)}))

    assert among(2).datasets_needed == needed
    assert (bool(among(needed - 1).told_apart), bool(among(needed).told_apart)) == (False, True)


def marks(table):
    return [[(each.place, each.is_near) for each in row[1:-1]] for row in sheet_of(table).rows]


def test_means_that_look_equal_are_marked_alike():
    cells = cells_with({"a": [0.80004, 0.9], "b": [0.79996, 0.7], "c": [0.6, 0.70001], "d": [0.5, 0.5]})
    best, second, plain = (1, False), (2, False), (0, False)
    assert marks(Table(cells)) == [[best, best], [best, second], [second, second], [plain, plain]]


def test_the_lowest_error_is_the_best():
    sheet = sheet_of(Table(cells_with({"high": [9.0], "middle": [5.0], "low": [1.0]}, metric="rmse")))
    assert [(row[0].text, row[1].place) for row in sheet.rows] == [("low", 1), ("middle", 2), ("high", 0)]
    assert sheet.caption.startswith("Test rmse, as") and "A lower rmse is better" in sheet.caption


def test_one_seed_gets_no_dagger_and_the_caption_says_why():
    cells = [cell.with_runs(cell.runs[:1]) for cell in cells_with({"a": [0.8, 0.8], "b": [0.799, 0.799]})]
    assert marks(Table(cells))[1] == [(2, False)] * 2
    assert "No difference was tested" in sheet_of(Table(cells)).caption


def test_rows_that_get_one_name_stay_apart():
    table = Table(cells_with({"a": [0.8], "b": [0.7]}), names=Names({"a": "Same", "b": "Same"}))
    assert [row[0].text for row in sheet_of(table).rows] == ["Same", "model=b"]


def test_names_stay_text():
    cells = cells_with({MARKUP: [0.8, 0.7], "b": [0.7, 0.6]})
    sheet = sheet_of(table := Table(cells, MARKUP, Names({"b": "$\\nope$", "d0": MARKUP})))
    assert "\\input" not in sheet.as_latex("label") and "\\nope" not in sheet.as_latex("label")
    assert ",\"'=1+1" in csv_of(sheet.records)
    assert "<img" not in sheet.as_markdown().replace("\\<", "")
    assert [figure.name for figure in table.figures] == ["ranks"]
