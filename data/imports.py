"""The one place that imports DGL and ogb. Both need care, and both are slow, so callers import late."""

import os
import sys
import warnings
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType

from farhop.data.errors import FarhopError


@cache
def import_dgl() -> ModuleType:
    # Without this, DGL prints a notice and writes a settings file into the home folder.
    os.environ["DGLBACKEND"] = "pytorch"
    try:
        if _graphbolt_cannot_load():
            sys.modules.setdefault("dgl.graphbolt", ModuleType("dgl.graphbolt"))
        return _import_quietly("dgl")
    except (ImportError, OSError, RuntimeError) as error:
        working = "2.1.0" if sys.version_info >= (3, 12) else "1.1.3"
        working = "2.2.1" if sys.platform == "win32" else working
        raise FarhopError(
            f"DGL does not import ({error}). This pair works: pip install torch==2.13.0 dgl=={working}"
        ) from error


def _graphbolt_cannot_load() -> bool:
    """DGL 2 loads GraphBolt on import. Its library is built for exact torch versions; farhop never uses it."""
    spec = util.find_spec("dgl")
    if spec is None or spec.origin is None:
        return False
    folder = Path(spec.origin).parent / "graphbolt"
    if not (folder / "base.py").exists():
        return False
    torch_version = metadata.version("torch").split("+")[0]
    if not any(folder.glob(f"*graphbolt_pytorch_{torch_version}.*")):
        return True
    needs_datapipes = "torchdata" in (folder / "base.py").read_text(encoding="utf-8")
    return needs_datapipes and not (util.find_spec("torchdata") and util.find_spec("torchdata.datapipes"))


@cache
def import_ogb_nodes() -> ModuleType:
    # ogb imports DGL itself, noisily, and hides its errors.
    import_dgl()
    return _import_quietly("ogb.nodeproppred")


def _import_quietly(name: str) -> ModuleType:
    # ogb, which DGL 2 imports too, asks the network for its newest version unless `outdated` fails to import.
    blocked = sys.modules.setdefault("outdated", None) is None  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings():
            # DGL's docstrings have bad escapes, which show where the installer did not compile them.
            warnings.simplefilter("ignore", SyntaxWarning)
            return import_module(name)
    finally:
        if blocked:
            del sys.modules["outdated"]
