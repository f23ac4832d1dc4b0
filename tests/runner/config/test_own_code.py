"""Code is part of what a run is."""

import csv
import py_compile
import subprocess
from pathlib import Path

import pytest
from helpers import EASY, outcomes
from own_code import MODEL, OWN, edit_helper, write

from farhop.runner.config.components import Component
from farhop.runner.config.own_code import digest_of

B = (*OWN, *EASY)
pytestmark = pytest.mark.usefixtures("mine")


def rows_in(output):
    with (output / "report.csv").open() as file:
        return list(csv.DictReader(file))


def test_an_edited_helper_gets_no_stage_from_before(farhop, tmp_path):
    edit_helper(tmp_path, 0)
    assert farhop(*B, "trick=correct_smooth", output="out").result["stages"][0]["test"] < 0.4
    edit_helper(tmp_path, 2)
    mended, fresh = farhop(*B, output="out"), farhop(*B)
    assert fresh.result["test"] > 0.8
    assert outcomes(fresh.output).items() < outcomes(mended.output).items()


@pytest.mark.full
@pytest.mark.parametrize(
    ("helper", "edited"),
    [
        ("from deep import mix", "deep.py"),
        ("from parts.deep import mix", "parts/deep.py"),
        ("from package import mix", "package/deep.py"),
        ("from package.deep import mix", "package/__init__.py"),
        ("def mix(hops):\n    import deep\n    return deep.mix(hops)", "deep.py"),
        ("def mix(hops):\n    from parts import deep\n    return deep.mix(hops)", "parts/deep.py"),
        ("import importlib\ndef mix(hops): return importlib.import_module('deep').mix(hops)", "deep.py"),
        ("import importlib\nmix = importlib.import_module('de' + 'ep').mix", "deep.py"),
    ],
)
def test_every_imported_module_is_in_the_name_and_no_other(helper, edited, mine, farhop):
    for name in ("deep.py", "parts/deep.py", "package/deep.py", "unused.py"):
        write(mine / name, "def mix(hops): return hops[1]\n")
    write(mine / "package/__init__.py", "from .deep import mix\n")
    write(mine / "helper.py", helper)
    counts = []
    for name, edit in [("unused.py", "x = 1"), ("unused.py", "x = 2"), (edited, "# A comment"), (edited, "x = 3")]:
        write(mine / name, f"{(mine / name).read_text()}{edit}\n")
        counts.append(len(farhop(*B, "train.epochs=1", output="out").folders))
    assert counts == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("source", "is_same"),
    [
        ('''"""A module."""\ndef mix(\n    hops,\n):\n    "Mixes."\n\n    return (hops[ 1 ] * 2)  # twice\n''', True),
        ("def mix(hops): return hops[1] * 2.0", False),
        ("def mix(hops): return hops[1] * '2'", False),
        ("def mix(hops):\n    hops[1] * 2\n    return", False),
    ],
)
def test_comments_docstrings_and_layout_are_not_code(source, is_same, tmp_path):
    write(first := tmp_path / "first.py", "def mix(hops): return hops[1] * 2")
    write(second := tmp_path / "second.py", source)
    assert (digest_of(first) == digest_of(second)) == is_same


def test_a_compiled_module_is_known_by_its_bytes(tmp_path):
    digests = set()
    for scale in (2, 3):
        write(source := tmp_path / "mix.py", f"def mix(hops): return hops[1] * {scale}")
        digests.add(digest_of(Path(py_compile.compile(source, tmp_path / "mix.pyc"))))
    assert len(digests) == 2


def test_the_settings_of_a_dataclass_have_its_factories_values(mine, monkeypatch):
    fields = "    widths: list = dataclasses.field(default_factory=lambda: [4])"
    write(mine / "made.py", f"import dataclasses\n@dataclasses.dataclass\nclass Made:\n{fields}\n")
    monkeypatch.syspath_prepend(mine)
    assert Component({"_target_": "made.Made"}, "model").settings() == {"widths": [4]}


@pytest.mark.full
def test_a_moved_folder_keeps_its_names(farhop, start_farhop, mine):
    assert farhop(*B, output="output").code == 0
    mine.rename(mine.with_name("moved"))
    assert "already finished, so" in start_farhop("--config-dir=moved", *B[1:]).communicate()[1]


def test_a_report_keeps_the_seeds_of_two_helpers_apart(farhop, tmp_path):
    farhop(*B, "runs=3", output="o/v1")
    edit_helper(tmp_path, 0)
    farhop(*B, "runs=2", output="o/v2")
    report = farhop("task=report", output="o")
    assert sorted((row["seeds"], row["notes"]) for row in rows_in(report.output)) == [("0 1", ""), ("0 1 2", "")]


def test_a_report_names_left_out_copies_and_mixed_code(farhop, upgrade):
    farhop(*B, "runs=3", output="o/v1")
    upgrade()
    farhop(*B, "runs=2", output="o/v2")
    report = farhop("task=report", output="o")
    (row,) = rows_in(report.output)
    for text in (row["notes"], report.out + report.err, *(path.read_text() for path in report.output.glob("report.*"))):
        assert "different versions of farhop" in text
        assert "seed 0-1 in o/v1 are left out" in " ".join(text.split())


def test_an_upgrade_retrains_nothing_and_takes_no_work_from_before(farhop, upgrade, interrupt, steps):
    before = farhop(*B, output="out").result
    interrupt(4)
    assert farhop(*B, "seed=1", output="out").code == 143
    upgrade()
    steps.clear()
    assert "already finished, by another version of farhop's code" in farhop(*B, output="out").err
    assert not steps

    assert "code has changed" in farhop(*B, "seed=1", output="out").err
    done, fresh = farhop(*B, "trick=correct_smooth", output="out"), farhop(*B, "seed=1", output="fresh")
    farhop(*B, "trick=correct_smooth", output="fresh")
    assert outcomes(fresh.output).items() < outcomes(done.output).items()
    assert [result["code"]["farhop"] == before["code"]["farhop"] for result in done.results] == [False, True, False]


def test_a_result_records_the_users_commit(farhop, mine):
    assert farhop(*B).result["code"]["own_commit"] is None
    git = ["git", "-C", mine, "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in ("init", "add own.py", "commit -m first", "rev-parse HEAD"):
        commit = subprocess.run([*git, *words.split()], capture_output=True, text=True, check=True).stdout.strip()
    code = farhop(*B).result["code"]
    assert (code["own_commit"], sorted(code["own"])) == (commit, ["helper", "own"])


@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("task", ["predict", "explain"])
@pytest.mark.parametrize(("name", "old", "new"), [("own.py", "mix(hops)", "mix(-hops)"), ("helper.py", "1.0", "-1.0")])
def test_old_weights_are_not_put_through_changed_code(task, name, old, new, farhop, mine):
    use = f"task={task}", f"checkpoint={farhop(*B).folder}", *OWN
    original = (mine / name).read_text()
    write(mine / name, original.replace(old, new))
    assert f"mine/{name} has changed" in farhop(*use).error
    assert farhop(*use, "allow_changed_code=true").code == 0
    write(mine / name, original)
    assert farhop(*use).code == 0


def test_a_run_without_a_record_of_its_code_must_repeat_its_scores(farhop, mine):
    path = farhop(*B).folder / "result.json"
    path.write_text(path.read_text().replace('"code":', '"unknown":').replace('"results_version":', '"later":'))
    use = "task=predict", f"checkpoint={path.parent}", *OWN
    write(mine / "own.py", f"{MODEL}harmless = True\n")
    assert farhop(*use).code == 0
    write(mine / "own.py", MODEL.replace("mix(hops)", "mix(-hops)"))
    assert "no longer predicts what it stored" in farhop(*use).error
    assert farhop(*use, "allow_changed_code=true").code == 0


def test_an_error_in_the_users_code_keeps_its_traceback(farhop, mine):
    write(mine / "helper.py", "from pathlib import Path\ndef mix(hops): Path('absent.txt').read_text()")
    with pytest.raises(FileNotFoundError):
        farhop(*B)
    said = farhop("-m", *B).err
    assert ('helper.py", line 2, in mix' in said, "Check the folders" in said) == (True, False)


def test_a_model_is_scored_with_what_it_learnt_outside_its_weights(farhop, mine):
    forward = "self.sign = 1 if self.training else getattr(self, 'sign', -1)\n        return self.sign * self.classify("
    plain = farhop(*B).result
    write(mine / "own.py", MODEL.replace("return self.classify(", forward))
    assert farhop(*B).result["test"] == plain["test"] > 0.5
