"""The error that a user can act on."""

import errno
import re
from collections.abc import Iterable
from difflib import get_close_matches

LACKING = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EIO, errno.EROFS)


class FarhopError(Exception):
    """A mistake in settings or data. The message names cause and remedy, and is shown without a traceback."""


class MissingLibrary(FarhopError):
    """A model needs a library that cannot be loaded here."""


class MachineFailure(FarhopError):
    """The machine ran out of something, which says nothing about the settings. Repeating the command may succeed."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(re.search("can't allocate memory|out of memory", str(error)))


def is_machine_failure(error: BaseException | None) -> bool:
    """Also if it only caused this error. It must never count against a member or a trial."""
    if error is None:
        return False
    is_lacking = isinstance(error, OSError) and error.errno in LACKING
    own = is_lacking or isinstance(error, MachineFailure) or is_out_of_memory(error)
    return own or is_machine_failure(error.__cause__)


def suggest(typed: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them all when none is near."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    if nearest := get_close_matches(typed.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]}?"
    return f"Choose from: {', '.join(by_lower_case.values())}."


def missing_extra(what: str, extra: str) -> str:
    return f"{what} needs an extra. In farhop's folder, run: pip install '.[{extra}]'"


def size_text(size: float) -> str:
    """A number of bytes, as messages show it."""
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"
