"""Keeping the authors out of an archive: their folders get plain names, and what still names them is refused."""

import getpass
import os
import re
import socket
import zlib
from contextlib import suppress
from pathlib import Path

from farhop.data.errors import FarhopError

# Containers and clouds give everyone these, and code is full of them.
NOBODYS_NAMES = ("root", "user", "admin", "ubuntu", "runner", "localhost")
SYSTEM_FOLDERS = ("bin", "dev", "proc", "sys", "usr")
SECRET_VARIABLES = ("WANDB_API_KEY", "HF_TOKEN")
SECRETS = r"""wandb_v1_\w+|key\W{1,5}[0-9a-f]{40}\b|://[^/\s]+:[^/\s]+@|\bentity['"]? *(: *(?!null)|= *['"])\S+"""


class Places:
    """The archive stands for the working folder. Any folder outside that gets a plain name inside it."""

    def __init__(self, working_folder: Path, output: Path) -> None:
        self._homes, self._outside = {working_folder: "."}, dict[Path, str]()
        self._homes[output.resolve()] = self.output = self.of(output, "outputs")

    def of(self, folder: Path, name: str) -> str:
        """Its place in the archive. `name` gets a number if another folder has it."""
        real = folder.resolve()
        if home := next(filter(real.is_relative_to, self._homes), None):
            place = Path(self._homes[home], real.relative_to(home)).as_posix()
        else:
            taken = len({each for each in self._outside.values() if each.rstrip("0123456789") == name})
            place = self._outside.setdefault(real, f"{name}{taken or ''}")
        if folder.is_absolute() and folder != real:  # It is reached through a link.
            self._outside[folder] = place
        return place

    def hide(self, text: str) -> str:
        """Also where Markdown or LaTeX has escaped some of a path's characters."""
        places = {next(iter(self._homes)): ".", **self._outside}
        for folder in sorted((each for each in places if each.name), key=lambda each: -len(each.parts)):
            pattern, place = r"\\?".join(map(re.escape, str(folder))), places[folder]
            text = re.sub(rf"(?<![\w.]){pattern}(?![\w.-]|\\_)", place.replace("\\", r"\\"), text)
        return text


def require_anonymous(members: dict[str, bytes], entities: set[str]) -> None:
    """`entities` are the W&B teams that the commands named."""
    names = {getpass.getuser(), socket.gethostname().partition(".")[0], os.environ.get("WANDB_ENTITY", ""), *entities}
    tops = {"home", "Users", *(path.name for path in Path("/").iterdir())}.difference(SYSTEM_FOLDERS)
    exact = [str(Path.home()), *map(os.environ.get, SECRET_VARIABLES)]
    patterns = [SECRETS, rf"(?<![\w./}}~-])/({'|'.join(map(re.escape, tops))})/[^\s'\",]+"]
    patterns += [rf"(?<![\w.]){re.escape(each)}\b" for each in exact if each and each != "/"]
    # Not an attribute, a call or a tag that is spelt like a name.
    patterns += [rf"(?i:(?<![^\W_]|[.<]){re.escape(name)}(?![^\W_]|[(>]))" for name in names - {"", *NOBODYS_NAMES}]
    found = ((name, re.search("|".join(patterns), f"{name} {_text_of(name, members[name])}")) for name in members)
    if leaks := [f"\n  {name}: {match[0]}" for name, match in found if match]:
        raise FarhopError(
            "No archive was written, since these would show who or where you are. Take them out of your files and "
            "commands, and write paths relative to the working folder. If a plain word only happens to be your "
            "account's name, export with LOGNAME=user." + "".join(leaks)
        )


def _text_of(name: str, content: bytes) -> str:
    """Of a PDF, its metadata and the words that it draws. A page embeds the same figures."""
    if name.endswith(".pdf"):
        between = re.split(rb"(?s)stream\n(.*?)\nendstream", content)
        content = b" ".join(re.findall(rb"\(.*\)", b"\n".join(between[::2])))
        for stream in between[1::2]:
            with suppress(zlib.error):
                for drawn in re.findall(rb"(?s)\[\s(\(.*?\))\s\]\sTJ", zlib.decompress(stream)):
                    content += b" " + re.sub(rb"\)\s[-\d.e\s]+\(|\0", b"", drawn)[1:-1]
    return re.sub(r"base64,[\w+/=]+|\\(?=[_&%#])", "", content.decode(errors="replace"))
