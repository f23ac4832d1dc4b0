"""The docs' tables on the seed papers' claims, from wordnet.csv."""

from functools import cache

from auto_tables import gain_of, score_of
from cells import METHODS, TRICKS, signed, table
from collect import Row, read_rows
from wordnet import DECOUPLED, SCORES

from farhop.runner.report.comparisons import Comparison, correct

# Each claim is that the first run scores more than the second.
CLAIMS = {
    "GAMLP over a GCN": ("gamlp", "gcn"),
    "GAMLP over SAGN": ("gamlp", "sagn"),
    "JK-Net over a GCN": ("jknet", "gcn"),
    "PH-GCN over `global_attention=self`": ("phgcn", "local phgcn"),
    "GPT-GNN over no pre-training, 10% of labels": ("gpt_gnn", "gcn"),
    "The same with 1%": ("gpt_gnn, 1%", "gcn, 1%"),
    "A distilled MLP over a plain one": ("taught mlp", "mlp"),
    "That MLP over its teacher, SAGN": ("taught mlp", "sagn"),
}
WITH_TRICKS = [(f"{model}+{trick}", model) for model in DECOUPLED for trick in TRICKS]


@cache
def rows_of(run: str) -> list[Row]:
    return [row for row in read_rows(SCORES) if row["run"] == run]


@cache
def gains() -> dict[tuple[str, str], Comparison]:
    """Both tables share one correction."""
    found = {pair: gain_of(*map(rows_of, pair)) for pair in [*WITH_TRICKS, *CLAIMS.values()]}
    correct(list(found.values()))
    return found


def gain_cell(run: str, baseline: str) -> str:
    gain = gains()[run, baseline]
    return signed(100 * (gain.difference or 0)) + "*" * (gain.verdict in ("better", "worse"))


def wordnet_tricks() -> str:
    rows = (
        [METHODS[model], score_of(rows_of(model)), *(gain_cell(f"{model}+{trick}", model) for trick in TRICKS)]
        for model in DECOUPLED
    )
    return table(["Model", "Alone", *TRICKS.values()], rows)


def wordnet_claims() -> str:
    rows = ([claim, *(score_of(rows_of(run)) for run in pair), gain_cell(*pair)] for claim, pair in CLAIMS.items())
    return table(["Comparison", "First", "Second", "Gain"], rows)
