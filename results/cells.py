"""How the docs' tables are written."""

from collections.abc import Iterable, Sequence

MODELS = {"gamlp": "GAMLP", "sagn": "SAGN", "jknet": "JK-Net", "gcn": "GCN", "phgcn": "PH-GCN"}
MODELS |= {"trees": "Trees", "sehgnn": "SeHGNN", "gpt_gnn": "GPT-GNN", "auto": "`model=auto`"}
TRICKS = {"rlu": "RLU", "sle": "SLE", "distill": "Distillation", "scr": "SCR", "mcr": "MCR", "correct_smooth": "C&S"}


def method_name(method: str) -> str:
    return MODELS[method]


def signed(mean: float, decimals: int = 1) -> str:
    return f"{round(mean, decimals) + 0:+.{decimals}f}".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
