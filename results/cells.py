"""How the docs' tables are written."""

from collections.abc import Iterable, Sequence

METHODS = {
    "auto": "`model=auto`",
    "gamlp": "GAMLP",
    "gcn": "GCN",
    "gpt_gnn": "GPT-GNN",
    "jknet": "JK-Net",
    "phgcn": "PH-GCN",
    "sagn": "SAGN",
    "sehgnn": "SeHGNN",
    "trees": "Trees",
}
TRICKS = {"rlu": "RLU", "sle": "SLE", "distill": "Distillation", "scr": "SCR", "mcr": "MCR", "correct_smooth": "C&S"}


def signed(mean: float, decimals: int = 1) -> str:
    return f"{round(mean, decimals) + 0:+.{decimals}f}".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
