"""The ready search spaces: every draw can run, and they hold the published recipes."""

import itertools

import optuna
import pytest
import yaml
from helpers import EXPERIMENTS, MODELS, TRICKS, compose, configured, job_for, small_dataset, trained
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from farhop.runner.config import catalog
from farhop.runner.config.deciding import chosen_tricks, flat_settings
from farhop.runner.sweep.search.space import Dimension

REAL_TRICKS = [name for name in TRICKS if name != "none"]
SCHEDULE = ("train.epochs", "train.patience", "train.validate_every", "train.select")
# They describe one graph or one program, or are chosen on validation anyway.
PARTICULAR = ("model.without", "model.id_width", "model.metapaths", "train.class_weight")
# A recipe turns these off to keep its authors' arithmetic.
PARTICULAR += ("features.components", "train.precision")
# When a trick acts and which stage it keeps, and the quirks of its authors' program.
NOT_TUNED = ("warmup", "refresh", "batch_size", "keep", "evaluation_decay", "ramp_decay", "follow_rlu", "main_pass")
# These take their nodes from another trick's stages, so a space for scr alone cannot offer them.
FROM_STAGES = ("previous_stage", "reliable")


def dimensions_of(group, name):
    sweeps = yaml.safe_load(catalog.options("space")[f"{group}/{name}"].read_bytes())
    overrides = OverridesParser.create().parse_overrides([f"{key}={sweep}" for key, sweep in sweeps.items()])
    return [Dimension(override.key_or_group, override) for override in overrides]


def out_of_reach(settings, group, name):
    """The settings that are neither a value of the space nor, where it has none, the default."""
    sweeps = {each.override.key_or_group: each.override for each in dimensions_of(group, name)}
    defaults = flat_settings(compose(f"{group}={name}"))

    def holds(key, value):
        if key not in sweeps:
            return value == defaults[key]
        if sweeps[key].is_interval_sweep():
            return sweeps[key].value().start <= value <= sweeps[key].value().end
        return value in [pytest.approx(each) for each in sweeps[key].sweep_iterator()]

    # A setting with a value for each stage counts by its values.
    values = {key: value if key in sweeps and type(value) is list else [value] for key, value in settings.items()}
    return {key: settings[key] for key in settings if not all(holds(key, each) for each in values[key])}


@pytest.mark.parametrize(("group", "name"), [*(("model", n) for n in MODELS), *(("trick", n) for n in REAL_TRICKS)])
@pytest.mark.full
def test_every_ready_space_gives_valid_settings(group, name):
    config, dataset, dimensions = compose(f"{group}={name}", "device=cpu"), small_dataset(), dimensions_of(group, name)
    study, names = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0)), {}
    # A small space may give a draw twice.
    while len(names) < 4 and len(study.trials) < 10:
        drawn, trial = OmegaConf.create(config), study.ask()
        OmegaConf.set_struct(drawn, True)
        drawn.merge_with_dotlist(words := [dimension.draw(trial) for dimension in dimensions])
        with job_for(f"{group}={name}") as invocation:
            names[tuple(words)] = configured(OmegaConf.to_container(drawn), dataset, invocation).name
    assert len(set(names.values())) == 4


@pytest.mark.full
@pytest.mark.parametrize(("trick", "model"), list(itertools.product(REAL_TRICKS, ["gamlp", "gcn"])))
def test_draws_from_a_tricks_space_train(trick, model):
    dataset, dimensions = small_dataset(), dimensions_of("trick", trick)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    for _ in range(6):
        trial = study.ask()
        words = [dimension.draw(trial) for dimension in dimensions]
        _, metrics = trained(dataset, f"model={model}", f"trick={trick}", "train.epochs=4", "auto.tries=1", *words)
        assert metrics and all(0 < each["loss"] < float("inf") for each in metrics), words


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if not name.startswith("ogbn")])
def test_the_spaces_hold_the_published_models(name):
    recipe = compose(f"experiment={name}")
    if not recipe["reference"] or (model := recipe["model"]["name"]) not in MODELS:
        pytest.skip("no published recipe of a plain model")
    settings = {
        key: value
        for key, value in flat_settings(recipe).items()
        if key.split(".")[0] in ("model", "train", "features") and key not in SCHEDULE + PARTICULAR
    }
    assert out_of_reach(settings, "model", model) == {}


@pytest.mark.full
def test_the_spaces_hold_the_published_tricks():
    checked, missed = set(), {}
    for name in EXPERIMENTS:
        recipe = compose(f"experiment={name}")
        for trick, own in chosen_tricks(recipe).items() if recipe["reference"] else ():
            # One stage is the method without its self-training.
            if own.get("stages") == 1:
                continue
            settings = {
                f"trick.{trick}.{key}": value
                for key, value in own.items()
                if key not in ("_target_", *NOT_TUNED) and value not in FROM_STAGES
            }
            checked.add(trick)
            missed |= {(name, key): value for key, value in out_of_reach(settings, "trick", trick).items()}
    assert missed == {}
    assert checked == set(REAL_TRICKS) - {"distill"}
