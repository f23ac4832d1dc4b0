"""The table of methods against datasets."""

from itertools import permutations, product

import numpy as np
import pytest
from reports import MARKUP, seeds
from scipy import stats

from farhop.runner.report import rank_tests, standings_files
from farhop.runner.report.figures import figures_of
from farhop.runner.report.grid_cells import cells_of
from farhop.runner.report.results import Run
from farhop.runner.report.standings import Standings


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


def test_ranks_share_ties_and_bold_needs_no_clear_difference():
    standings = Standings.of(cells_with({"far": [0.5, 0.9], "near": [0.795, 0.7], "best": [0.8, 0.9]}))
    assert {method: [entry[1:] for entry in each.values()] for method, each in standings.entries.items()} == {
        "best": [(1, True), (1.5, True)],
        "far": [(3, False), (1.5, True)],
        "near": [(2, True), (3, False)],
    }
    assert list(standings.entries) == ["best", "far", "near"]
    assert "| near | **79.50 ± 0.10** | 70.00 ± 0.10 | 1 | 2.50 |" in standings_files.as_markdown(standings, "")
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


def test_names_stay_text():
    standings = Standings.of(cells := cells_with({MARKUP: [0.8, 0.7], "$\\nope$": [0.7, 0.6]}))
    assert "\\input" not in standings_files.as_latex(standings, MARKUP)
    assert ",\"'=1+1" in standings_files.as_csv(standings, "")
    assert "\\<img" in standings_files.as_markdown(standings, "")
    assert [figure.name for figure in figures_of(cells, standings)] == ["ranks"]
