"""A figure with the numbers behind it, and its files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from torch import Tensor, nn

from farhop.data.arrays import key_of
from farhop.runner.process.files import replacing, write_json
from farhop.runner.storage.predictions import as_text

FORMAT, LONGEST_NAME = 1, 40
# The width of a two-column page, in inches.
PAGE_WIDTH = 7.2
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000")
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "figure.constrained_layout.h_pad": 0.07,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 220,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Picture:
    """A figure and its numbers. `rows`, one for each node or column, go to CSV. `summary` and `facts` go to JSON."""

    name: str
    title: str
    figure: Figure
    rows: pd.DataFrame
    summary: pd.DataFrame
    facts: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path, subject: str, ids: Sequence[str] | None = None) -> Path:
        """Returns the PNG. `ids` are the user's names for the rows in the column `node_id`."""
        self.figure.suptitle(f"{self.title}: {subject}", parse_math=False)
        for kind in ("png", "pdf"):
            with replacing(folder / f"{self.name}.{kind}") as partial:
                self.figure.savefig(partial, format=kind)
        with replacing(folder / f"{self.name}.csv") as partial:
            rows = self.rows
            if ids is not None and "node_id" in rows:
                rows = rows.assign(node_id=[as_text(ids[node]) for node in rows["node_id"]])
            rows.to_csv(partial, index=False, float_format="%.7g")
        content = {"format": FORMAT, "title": self.title, "subject": subject, **self.facts}
        write_json(folder / f"{self.name}.json", content | {"summary": self.summary.to_dict("records")})
        return folder / f"{self.name}.png"


def for_a_file(word: str) -> str:
    """Ids that a file's name cannot hold stay apart by a hash."""
    plain = re.sub(r"[^\w-]", "_", word, flags=re.ASCII)[:40]
    return plain if plain == word else f"{plain}_{key_of(word)[:6]}"


def shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


@contextmanager
def recording(probes: list[nn.Module]) -> Iterator[list[list[Tensor]]]:
    """What passes through each probe during the `with` block."""
    records: list[list[Tensor]] = [[] for _ in probes]

    def record(probe: nn.Module, _inputs: Any, output: Tensor) -> None:
        records[probes.index(probe)].append(output.detach())

    with ExitStack() as hooks:
        for probe in probes:
            hooks.enter_context(probe.register_forward_hook(record))
        yield records
