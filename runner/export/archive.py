"""The members of a study's archive, and the zip file."""

import glob
import json
import os
import re
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from farhop.runner.config.arguments import key_of_override, quoted
from farhop.runner.export.anonymity import Places, require_anonymous
from farhop.runner.export.expected import EXPECTED_FILE, Expected, Scores, Step
from farhop.runner.export.study import Study, line_of
from farhop.runner.inference.stored_config import PATH_KEYS
from farhop.runner.process.files import replacing
from farhop.runner.storage.journal import Command

# They decide numbers too, but no run records them.
ALSO_PINNED = ("lightgbm", "scikit-learn", "scipy")
WINNER = b"# @package _global_\n# The best of "


class Archive:
    """Collects the members. `records` are the leaderboard's.

    Attributes:
        data: The places of the user's data files, which it leaves out.
    """

    def __init__(self, study: Study, output: Path, records: dict[str, dict[str, Any]]) -> None:
        self._study, self._places = study, Places(study.commands[0].working_folder, output)
        self.members, self.data = dict[str, bytes](), set[str]()
        lines, steps = zip(*map(self._add_command, study.commands), strict=True)
        for path, content in study.tables.items():
            self._add(f"expected/{path.relative_to(study.output).as_posix()}", content)
        for name, record in records.items():
            self._add(f"submissions/{name}.json", json.dumps(record, indent=2).encode())
        expected = Expected(output=self._places.output, steps=list(steps))
        self._add(EXPECTED_FILE, expected.model_dump_json(indent=1).encode())
        results = sorted(study.results.values(), key=lambda result: result["started"])
        searches = any(method.winners for command in study.commands for method in command.methods)
        versions = {name: metadata.version(name) for name in [*ALSO_PINNED, *["optuna"] * searches]}
        versions |= {name: version for result in results for name, version in result["versions"].items()}
        facts = {"lines": lines, "versions": versions, "results": results, "output": expected.output, **vars(self)}
        for name in ("README.md", "repeat.sh", "requirements.txt"):
            template = (Path(__file__).parent / f"{name}.jinja").read_text(encoding="utf-8")
            self._add(name, jinja2.Template(template, trim_blocks=True).render(facts).encode() + b"\n")

    def write(self, path: Path) -> None:
        entities = {_settings_in(command).get("wandb.entity", "null") for command in self._study.commands}
        require_anonymous(self.members, entities - {"null"})
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, zipfile.ZipFile(partial, "w") as file:
            for name, content in sorted(self.members.items()):
                # A bare ZipInfo has no owner, and the date of 1980.
                (member := zipfile.ZipInfo(f"study/{name}")).external_attr = 0o100644 << 16
                file.writestr(member, content, zipfile.ZIP_DEFLATED)

    def _add(self, name: str, content: bytes) -> None:
        """For what farhop wrote."""
        is_text = not name.endswith(".pdf")
        self.members[name] = self._places.hide(content.decode(errors="replace")).encode() if is_text else content

    def _add_file(self, folder: str, place: str, path: Path) -> None:
        """The user's own files stay as they are."""
        name, content = Path(folder, place).as_posix(), path.read_bytes()
        self.members[name] = content
        if content.startswith(WINNER):
            self._add(name, re.sub(rb"(?m)^(mirror|cache): .*\n( +.*\n)*", b"", content))

    def _add_command(self, command: Command) -> tuple[str, Step]:
        results, places = self._study.results_of(command), self._places
        words = [word for word in self._with_paths_placed(command) if not re.match(r"output=|device=(?!cpu$)", word)]
        # A launcher's workers have fewer threads than a plain command, and would round differently.
        if results and "threads" not in map(key_of_override, words):
            words.append(f"threads={results[0]['hardware']['threads']}")
        words += [f"output={quoted(places.of(command.output, 'outputs'))}", "wandb.mode=disabled"]
        code = places.of(command.config_dir, "code") if command.config_dir else "code" * bool(command.sources)
        for source in command.sources:
            self._add_file(code, source.place, source.path)
        for winner in (path for method in command.methods for path in method.winners if path.exists()):
            self._add_file(places.of(winner.parents[2], "code"), os.path.relpath(winner, winner.parents[2]), winner)
        line = line_of(words, code, command.is_multirun)
        if (processes := max((result.get("processes", 1) for result in results), default=1)) > 1:
            line = line.replace("farhop", f"torchrun --standalone --nproc-per-node={processes} -m farhop.runner", 1)
        return line, Step(words=words, rows=[*map(Scores.of, command.methods)])

    def _with_paths_placed(self, command: Command) -> list[str]:
        """Its words. A file that a setting names is a run of the study's, or else data for the reader to supply."""
        words, typed = command.portable_words, _settings_in(command)
        settings = [typed, *(result.get("settings", {}) for result in self._study.results_of(command))]
        for key, value in sorted({pair for each in settings for pair in each.items() if isinstance(pair[1], str)}):
            path = command.working_folder / os.path.expanduser(value)  # noqa: PTH111 (pathlib refuses an unknown ~name)
            may_be_path = re.search(r"[/.]\w", value) or key.rpartition(".")[2] in PATH_KEYS
            is_there = os.path.exists(path) or ("*" in value and glob.glob(str(path)))  # noqa: PTH110, PTH207 (too long)
            if key == "output" or not (may_be_path and is_there):
                continue
            if key in ("mirror", "cache"):
                self._places.of(path, key)
            elif path.resolve() in self._study.runs:
                words = [word.replace(value, self._places.of(path, "outputs")) for word in words]
            elif key.partition(".")[0] not in ("hydra", "export"):
                self.data.add(f"{self._places.of(path.parent, 'data')}/{path.name}" if path == Path(value) else value)
        return [*map(self._places.hide, words)]


def _settings_in(command: Command) -> dict[str, str]:
    return {key_of_override(word): word.partition("=")[2].strip("'") for word in command.words}
