"""A training epoch of 3-layer models of width 64, against DGL's stock layers and, for GAT, PyG's.

It needs the bench extra, and tolokers, Pubmed and ogbn-arxiv's edges in FARHOP_MIRROR.
"""

from functools import partial
from typing import Any

from support.costs import in_a_fresh_process, memory_of, products_of
from support.epochs import Epochs
from support.harness import cold_cache, interleave, report

ROUNDS = 7
CASES = [("tolokers", "gat"), ("tolokers", "gat_one_head")]
CASES += [(dataset, model) for dataset in ("pubmed", "ogbn-arxiv") for model in ("gcn", "sage", "hgt")]


def peak_memory(dataset: str, model: str, library: str) -> float:
    """Each library builds its own indexes of the graph in its first step."""
    for name in ("texas", dataset):  # The small graph loads the kernels and libraries.
        epochs = Epochs(name, model)
        memory = memory_of(epochs.farhop if library == "farhop" else epochs.stock(library))
    return memory


def measure(dataset: str, model: str) -> dict[str, Any]:
    epochs, is_gat = Epochs(dataset, model), model.startswith("gat")
    stock = {library: epochs.stock(library) for library in (["dgl", "pyg"] if is_gat else ["dgl"])}
    contenders = {**stock, "farhop": epochs.farhop, "products": products_of(epochs.farhop)}
    if model in ("gcn", "sage"):
        contenders["needed_nodes"] = partial(epochs.farhop, only_needed_nodes=True)
    seconds = interleave(contenders, 2 if model == "hgt" else ROUNDS)
    epochs.check_agreement()
    figures: dict[str, Any] = {f"ratio_{library}": seconds[library] / seconds["farhop"] for library in stock}
    figures |= {"seconds": seconds["farhop"], "product_share": seconds["products"] / seconds["farhop"]}
    if "needed_nodes" in seconds:
        figures["ratio_dgl_on_needed_nodes"] = seconds["dgl"] / seconds["needed_nodes"]
    if is_gat:
        ours, theirs = (in_a_fresh_process(peak_memory, dataset, model, library) for library in ("farhop", "dgl"))
        figures |= {"gib": ours, "memory_share": ours / theirs}
    print(f"{model} on {dataset}:", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), flush=True)
    return figures


if __name__ == "__main__":
    with cold_cache():
        cases: dict[str, Any] = {f"{dataset}/{model}": measure(dataset, model) for dataset, model in CASES}
    report(cases["tolokers/gat"]["ratio_dgl"], **cases)
