"""task=reproduce and dry_run=true."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import render
import yaml
from helpers import EASY, EXPERIMENTS, compose, load, slow, small_dataset, write_ogb
from scipy import stats

from farhop.runner.config import catalog
from farhop.runner.report.matching import _scores
from farhop.runner.reproduction.checks import parameter_check, reference_of
from farhop.runner.reproduction.dry_run import at_official_size
from farhop.runner.reproduction.official import _sizes, official_of
from farhop.runner.reproduction.reference import MeanScore, Reference


def record_of(done):
    (path,) = (done.output / "reproductions").iterdir()
    return json.loads(path.read_text())


@pytest.fixture
def reproduce(farhop, tmp_path):
    def reproduce(reference, *overrides):
        (folder := tmp_path / "mine/experiment").mkdir(parents=True, exist_ok=True)
        config = {
            "defaults": [{"override /dataset": "synthetic"}, {"override /model": "sgc"}],
            "dataset": {
                key.removeprefix("dataset."): yaml.safe_load(value)
                for key, value in (each.split("=") for each in EASY[1:])
            },
            "train": {"epochs": 10},
            "reference": {"source": "a note", "runs": 3, "parameters": 68, **reference},
        }
        (folder / "mine.yaml").write_text(f"# @package _global_\n{yaml.safe_dump(config)}")
        return farhop(
            "--config-dir=mine", "task=reproduce", "experiment=mine", *overrides, output=f"out{len(overrides)}"
        )

    return reproduce


def test_the_uncertainty_is_welchs_interval_and_the_rounding():
    published, measured = np.array([80.0, 81.0, 82.0]), np.random.default_rng(0).normal(0.8, 0.005, 10)
    interval = stats.ttest_ind(100 * measured, published, equal_var=False).confidence_interval(0.9)
    reference = Reference(source="", test="81.0 ± 1.0", runs=3)
    assert reference.uncertainty(MeanScore.of(measured), 10) == pytest.approx((interval.high - interval.low) / 2 + 0.05)


@pytest.mark.parametrize(
    ("published", "measured", "runs", "verdict"),
    [
        ("47.51 ± 0.3", MeanScore(6.7, 1.0), 10, "below"),
        ("83.54 ± 0.09", MeanScore(83.49, 0.1), 10, "matches"),
        ("83.54 ± 0.09", MeanScore(83.14, 0.1), 10, "matches"),
        ("83.54 +- 0.09", MeanScore(84.7, 0.1), 10, "above"),
        ("89.1 ± 1.1", MeanScore(70, 10), 3, "below"),
        ("89.1 ± 1.1", MeanScore(85, 10), 3, "inconclusive"),
        ("89.1 ± 1.1", MeanScore(89.1, 10), 3, "inconclusive"),
        (81.0, MeanScore(80.5, 0.5), 10, "matches"),
        (81.0, MeanScore(80.1, 0.5), 10, "inconclusive"),
        (81.0, MeanScore(79.7, 0.5), 10, "below"),
        (68.32, MeanScore(68.31, 0), 1, "matches"),
        (68.32, MeanScore(68.31, None), 1, "inconclusive"),
    ],
)
def test_verdicts(published, measured, runs, verdict):
    assert Reference(source="", test=published).verdict(measured, runs, 1) == verdict


def test_the_seeds_that_would_decide():
    reference, measured = Reference(source="", test=81.0), MeanScore(80.4, 0.9)
    seeds = reference.seeds_to_decide(measured, 10, 1)
    assert [reference.verdict(measured, count, 1) for count in (seeds - 1, seeds)] == ["inconclusive", "matches"]
    # A published mean of ten such runs is itself too uncertain.
    assert Reference(source="", test=81.0, runs=10).seeds_to_decide(measured, 10, 1) is None


def test_the_verdict_is_printed_recorded_and_the_exit_status(reproduce):
    above = reproduce({"test": "30.0 ± 1.0"})
    assert (above.code, [result["seed"] for result in above.results]) == (0, [0, 1, 2])
    assert above.out.splitlines()[-1].startswith("Verdict: above (+")
    measured = MeanScore.of([result["test"] for result in above.results])
    assert [line.split()[-3:] for line in above.out.splitlines()[2:4]] == [["30.0", "±", "1.0"], str(measured).split()]
    cases = [(measured, 30, 0, "matches"), ("150.0 ± 1.0", 1, 3, "below"), (measured, 0.01, 5, "inconclusive")]
    for published, margin, code, verdict in cases:
        done = reproduce({"test": str(published)}, f"reproduce.margin={margin}")
        assert (done.code, record_of(done)["verdict"]) == (code, verdict)
        assert f"Verdict: {verdict}" in done.out


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("runs=2", "2 of 3 seeds"),
        ("train.epochs=5", "train.epochs=5, not 10"),
        ("dataset.seed=1", "dataset.seed=1, not 0"),
        ("trick=correct_smooth", "trick.correct_smooth.correct_alpha=0.8, not None"),
        ("reference.test=1", "reference.* is changed"),
    ],
)
def test_a_shortened_or_changed_run_is_no_reproduction(override, reason, reproduce):
    done = reproduce({"test": 30.0}, override)
    assert (done.code, record_of(done)["verdict"]) == (4, "not a reproduction")
    assert f"Verdict: not a reproduction ({reason}" in done.out


def test_wrong_parameters_or_sizes_stop_it_before_training(reproduce, farhop, tmp_path):
    done = reproduce({"test": 30.0, "parameters": 69})
    assert ("68 parameters, not the published 69" in done.error, done.folders) == (True, [])
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    command = "task=reproduce", "experiment=ogbn-arxiv/label_propagation", "mirror=mirror"
    done = farhop(*command)
    assert ("300 for its nodes, not 169343" in done.error, done.folders) == (True, [])
    shortened = farhop(*command, "model.rounds=2")
    assert (shortened.code, record_of(shortened)["submission"]["test_accuracy"]) == (4, None)
    assert "needs experiment=" in farhop("task=reproduce").error
    assert "has no published score" in farhop("task=reproduce", "experiment=cora/few_labels").error


def test_other_content_of_the_official_size_is_noticed(farhop, mirror, tmp_path):
    folder = shutil.copytree(mirror / "cora", tmp_path / "mirror/cora", copy_function=shutil.copyfile)
    first, second, *rest = (folder / "ind.cora.test.index").read_text().split()
    (folder / "ind.cora.test.index").write_text("\n".join([second, first, *rest]))
    assert "not the content" in farhop("task=reproduce", "experiment=cora/sgc", "mirror=mirror").error


@pytest.mark.full
def test_label_propagation_on_arxiv_gives_a_submission(farhop, mirror):
    done = farhop("task=reproduce", "experiment=ogbn-arxiv/label_propagation", f"mirror={mirror}")
    submission = record_of(done)["submission"]
    assert (done.code, submission["parameters"], submission["external_data"]) == (0, 0, False)
    assert submission["test_accuracy"] == {"mean": round(done.result["test"], 4), "unbiased_deviation": 0}


def test_a_dry_run_needs_no_data(farhop, tmp_path):
    command = "experiment=ogbn-products/giant_sagn_scr", "dry_run=true", "cache=empty", "max_download_gb=0"
    done = farhop("task=reproduce", *command)
    assert (done.code, done.folders, list(tmp_path.glob("empty/**/*.*"))) == (0, [], [])
    assert "1,154,654 parameters, as published" in done.out
    # Its 768 features and three hops of them alone take 28 GiB.
    assert 28 < float(done.out.split("Disk: about ")[1].split()[0]) < 60
    assert record_of(done)["submission"]["external_data"]
    assert "not the published 1,154,654" in farhop(*command, "model.hidden=8").error
    spectral = farhop("experiment=ogbn-products/linear_spectral_cs", *command[1:])
    assert "eigenvectors needs a budget of 13.5 GiB" in spectral.out
    assert "dry_run=true is for" in farhop("task=prepare", "dry_run=true").error


def has_sizes(experiment):
    """Every published recipe must. Our own tuned settings are also for graphs without published sizes."""
    return bool(render.reference_of(experiment)) or experiment.partition("/")[0] in _sizes()


def has_a_count(experiment):
    return render.reference_of(experiment).get("parameters") is not None


@pytest.mark.parametrize("experiment", list(filter(has_a_count, EXPERIMENTS)))
def test_a_recipe_has_its_published_parameter_count(experiment):
    config = compose(f"experiment={experiment}")
    reference, (recipe, _) = reference_of(config), at_official_size(config, reference_of(config))
    # One leaderboard row repeats another's count.
    assert recipe.parameters == (2_810_462 if experiment == "ogbn-products/sagn_sle_3_stages" else reference.parameters)
    assert parameter_check(recipe, reference)[0]
    # A recipe does nothing that its authors' program did not.
    assert {trick.get("keep", "last") for trick in config["trick"].values()} <= {"last"}


@pytest.mark.full
@pytest.mark.parametrize("experiment", [name for name in EXPERIMENTS if has_sizes(name) and not has_a_count(name)])
def test_a_recipe_without_a_count_builds_a_model_for_its_datasets_sizes(experiment):
    config = compose(f"experiment={experiment}")
    reference, (recipe, _) = reference_of(config), at_official_size(config, reference_of(config))
    official = official_of(experiment.partition("/")[0])
    sizes = {size for parameter in recipe.meta_model.parameters() for size in parameter.shape}
    assert recipe.setup.dataset.graph.num_nodes == official.nodes
    assert recipe.setup.dataset.features.shape[1] in sizes or not recipe.spec.model.takes("num_features")
    assert not reference or {trick.get("keep", "last") for trick in config["trick"].values()} <= {"last"}


@pytest.mark.parametrize(
    "name", [name if name in ("cora", "acm") else slow(name) for name in _sizes() if not name.startswith("ogbn-")]
)
def test_the_official_sizes_are_the_real_ones(name, workspace, mirror):
    if not (Path(mirror) / name).exists():
        pytest.skip(f"FARHOP_MIRROR does not hold {name}")
    official = official_of(name)
    dataset = load(replace(workspace, mirror=mirror), f"dataset={name}")
    assert official.differences(dataset, official.features, True) == []
    assert dataset.graph.schema == official.placeholders(1).graph.schema
    assert not official.widths or list(official.widths.values()) == dataset.features.widths


@pytest.mark.parametrize("dataset", [name for name in catalog.options("published") if name.startswith("ogbn-")])
def test_reports_quote_the_scores_that_the_experiments_carry(dataset):
    references = (reference_of(compose(f"experiment={name}")) for name in EXPERIMENTS if name.startswith(dataset))
    quoted = {round(100 * score, 2) for _, (score, _) in _scores(catalog.options("published")[dataset])}
    assert quoted <= {reference.test.mean for reference in references if reference}
