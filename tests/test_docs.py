"""The README and docs/ stay short, their links resolve, and their commands and Python examples run."""

import pytest
from doc_commands import ENVIRONMENT, PROGRAMS, Reader, cut_short
from doc_files import write_mirror, write_own_files, write_users_files
from doc_pages import PAGES, ROOT, broken_links_in, code_in, commands_in, words_of

import farhop.runner as api

MOST_WORDS = 24_000


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def examples_in(page):
    return [block.text for block in code_in(page) if block.language == "python" and not block.file]


@pytest.fixture
def reader(farhop, mirror, tmp_path, monkeypatch):
    small = write_mirror(tmp_path / "mirror", mirror)
    for name, value in (ENVIRONMENT | {"FARHOP_MIRROR": small, "FARHOP_CACHE": tmp_path / "cache"}).items():
        monkeypatch.setenv(name, str(value))
    write_users_files(tmp_path, mirror)
    write_own_files(tmp_path)
    return Reader(tmp_path, small, farhop)


def test_the_manual_is_short():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in PAGES}
    assert sum(words.values()) <= MOST_WORDS, words


@each_of([*PAGES, *ROOT.glob("CHANGELOG.md")])
def test_a_pages_links_resolve(page):
    assert broken_links_in(page) == []


@each_of(PAGES)
def test_a_pages_commands_are_of_known_kinds(page):
    unknown = [command for command in commands_in(page) if command.split()[0] not in PROGRAMS]
    assert unknown == [], "Teach doc_commands.py to run these or, if they are no commands, fence them as ```text"


def test_no_link_or_command_is_overlooked(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# `model=auto`\n\n## Use\n\n## Use\n\n"
        "[a](#modelauto), [b](page.md#use-1), [c](#use-2), ![d](gone.png), [e](https://example.org) and `make run`.\n\n"
        "    farhop checkpoint=<a run's folder> \\\n        'trick=[a,b]'  # a comment\n\n"
        "- In a list:\n\n      curl it\n\n"
        "| A table |\n|---|\n| [f](gone.md) |\n\n"
        "```\nls\n```\n\n```text\nno command\n```\n"
    )
    assert broken_links_in(page) == ["#use-2", "gone.png", "gone.md"]
    predict = ["farhop", "checkpoint=<>", "trick=[a,b]"]
    assert list(map(words_of, commands_in(page))) == [["make", "run"], predict, ["curl", "it"], ["ls"]]


@pytest.mark.full
@each_of([page for page in PAGES if commands_in(page)])
def test_a_pages_commands_run(page, reader):
    for command in commands_in(page):
        program, *words = words_of(command)
        try:
            PROGRAMS[program](reader, *words)
        except Exception as error:
            raise AssertionError(f"{page.name}: {command}") from error


@pytest.mark.full
@each_of([page for page in PAGES if examples_in(page)])
def test_a_pages_python_examples_run(page, reader, monkeypatch):
    def shortened(function):
        return lambda graph, *overrides, **data: function(graph, *cut_short(overrides), **data)

    for name in ("run", "grid", "fit"):
        monkeypatch.setattr(api, name, shortened(getattr(api, name)))
    names = {}
    for example in examples_in(page):
        exec(compile(example, page.name, "exec"), names)
