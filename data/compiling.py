"""Numba's `njit`, with a cache on disk that no upgrade or parallel job makes wrong, and that a run can do without.

`cache=True` notices edits only in a kernel's own file, and numbers its entries in an index that has no lock. Numba's
documented hook, NUMBA_CACHE_LOCATOR_CLASSES, mends only the first, and would apply to the user's own functions too.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

from farhop.data.arrays import key_of
from farhop.data.progress import count_compiling


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The kernel's helpers and constants must lie in its own folder."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**options)(function)
        with suppress(RuntimeError):  # No folder is writable.
            kernel._cache = _KernelCache(function)
        return kernel

    return decorate


@cache
def _digest_of(folder: Path) -> str:
    return key_of({path.name: path.read_bytes().hex() for path in folder.glob("*.py")})


class _KernelCache(FunctionCache):
    """Each entry has files of its own, named by all that decides its code. Racing jobs then write the same thing."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _digest_of(Path(inspect.getfile(function)).parent)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        key = super()._index_key(signature, codegen)
        name = f"{self._impl.filename_base}.{key_of(self._sources, numba.__version__, repr(key))}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._sources)
        return key

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)


class _CompileTimer(event.TimingListener):
    def on_end(self, ended: Any) -> None:
        super().on_end(ended)
        if self.done:
            count_compiling(self.duration)


event.register("numba:compile", _CompileTimer())
