"""What a teacher or a member takes from its outer run, and how presets give it its own settings."""

import pytest
from helpers import configured, small_dataset
from own_code import write

from farhop.data import FarhopError
from farhop.runner.api.job import job
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.presets import Preset

DATASET = small_dataset()
STUDENT = "model=mlp", "trick=distill", "trick.distill.teacher=gamlp"
ROLES = {"teacher": STUDENT, "member": ("model=ensemble", "model.members=[gamlp]")}
ROLES |= {"member of auto": ("model=auto", "model.members=[gamlp]", "model.follow_ups=[]")}
ROLES |= {"teacher of a member": ("model=ensemble", 'model.members=["mlp trick=distill trick.distill.teacher=gamlp"]')}


def innermost(*words, config_dir=None):
    with job(words, config_dir) as config:
        found = configured(config, DATASET, Invocation.current())
        while inner := found.teacher or next(iter(found.member_configurations.values()), None):
            found = inner
        return found


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("words", "hidden", "candidates", "weights"),
    [([], 7, 3, "none"), (["~tuned", "auto.tries=1", "train.class_weight=balanced"], 64, 1, "balanced")],
    ids=["nothing set", "set for the whole run"],
)
def test_every_inner_run_inherits_alike(role, words, hidden, candidates, weights, tmp_path):
    write(tmp_path / "tuned/digits/gamlp.yaml", "# @package _global_\nmodel: {hidden: 7}\n")
    inner = innermost(*ROLES[role], *words, config_dir=tmp_path)
    assert (inner.spec.model.written["hidden"], len(inner.candidates)) == (hidden, candidates)
    assert inner.spec.settings.train.class_weight == weights


@pytest.mark.parametrize(("role", "rate"), [("teacher", 0.01), ("member", 0.5)])
def test_a_setting_that_the_outer_run_uses_itself_is_not_passed_on(role, rate):
    assert innermost(*ROLES[role], "train.lr=0.5").spec.settings.train.lr == rate


def test_its_own_settings_win_and_may_come_from_an_experiment():
    assert innermost("model=ensemble", 'model.members=["sgc train.lr=3"]', "train.lr=0.5").spec.settings.train.lr == 3
    teacher = innermost(*STUDENT, "trick.distill.teacher_overrides=['experiment=cora/gamlp_tuned']")
    assert (teacher.spec.model.written["hops"], teacher.spec.source.name) == (19, "digits")


@pytest.mark.parametrize(("words", "epochs"), [([], [200, 200, 800]), (["train.epochs=2"], [2, 2, 2])])
def test_only_a_typed_number_of_epochs_caps_a_teachers_members(words, epochs):
    with job(["experiment=pubmed/best", *words], None) as config:
        members = configured(config, DATASET, Invocation.current()).teacher.member_configurations.values()
    assert [member.spec.settings.train.epochs for member in members] == epochs


@pytest.mark.parametrize("value", ["données/encodeur", "a\\b", "it's", "1e3", "true", "Null", "inf"])
def test_a_presets_words_give_its_text_values_back(value):
    preset = Preset.of({"base": "gcn", "model": {"name": value}})
    assert Preset.of(preset.text).settings == {"model.name": value}


def test_a_mapping_its_words_and_a_file_are_the_same_member(tmp_path):
    mapping = {
        "base": "gcn",
        "model": {"norm": "layer"},
        "trick": {"rlu": {"weight": 1e-05}},
        "train": {"patience": None},
    }
    write(tmp_path / "preset/mine.yaml", "base: normed\ntrick: {rlu: {weight: 1e-5}}\ntrain: {patience: null}")
    write(tmp_path / "preset/normed.yaml", "base: gcn\nmodel: {norm: layer}\ntrain: {patience: 9}")
    typed = "{base:gcn,model:{norm:layer},trick:{rlu:{weight:1e-5}},train:{patience:null}}"
    members = typed, f'"{Preset.of(mapping).text}"', "mine", "gcn"
    keys = [innermost("model=ensemble", f"model.members=[{each}]", config_dir=tmp_path).key for each in members]
    assert keys[0] == keys[1] == keys[2] != keys[3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("base: mine", "must start with a model's name"),
        ("base: gcn\nsplit: {seed: 1}", "split.seed is the outer run's to set"),
        ("base: gcn\ntrain: {rl: 1}", "no setting train.rl"),
        ("[gcn]", "must hold a mapping"),
    ],
)
def test_a_mistake_in_a_preset_is_named(content, cause, tmp_path):
    write(tmp_path / "preset/mine.yaml", content)
    with pytest.raises(FarhopError, match=f"In 'mine' of model.members: .*{cause}"):
        innermost("model=ensemble", "model.members=[mine]", config_dir=tmp_path)
