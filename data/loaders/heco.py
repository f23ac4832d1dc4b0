"""ACM's papers, authors and subjects, in the files of HeCo (Wang et al. 2021)."""

from pathlib import Path
from typing import Literal

import numpy as np
import scipy.sparse

from farhop.data.arrays import checked_sparse
from farhop.data.dataset import Dataset
from farhop.data.download import fetch_files
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.loaders.streams import reading
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace

SUFFIXES = {"pa": "txt", "ps": "txt", "p_feat": "npz", "a_feat": "npz"}
SPLIT_STEMS = {"train": "train", "valid": "val", "test": "test"}


def load_acm(
    workspace: Workspace, name: str, url: str, sha256: dict[str, str], labels_per_class: Literal[20, 40, 60], fill: Fill
) -> Dataset:
    split = {part: f"{stem}_{labels_per_class}" for part, stem in SPLIT_STEMS.items()}
    files = {stem: f"{stem}.{SUFFIXES.get(stem, 'npy')}" for stem in [*SUFFIXES, "labels", *split.values()]}
    folder = fetch_files(name, url, {file: sha256[stem] for stem, file in files.items()}, workspace)
    arrays = {stem: _read(folder / file) for stem, file in files.items()}
    subjects = int(arrays["ps"][:, -1].max(initial=0)) + 1
    graph = Graph.typed(
        {"paper": len(arrays["p_feat"]), "author": len(arrays["a_feat"]), "subject": subjects},
        {("paper", "written_by", "author"): arrays["pa"], ("paper", "about", "subject"): arrays["ps"]},
    )
    return typed_dataset(
        graph,
        {"paper": arrays["p_feat"], "author": arrays["a_feat"]},
        arrays["labels"],
        workspace,
        fill,
        num_classes=int(np.nanmax(arrays["labels"])) + 1,
        **{part: arrays[stem] for part, stem in split.items()},
    )


def _read(path: Path) -> np.ndarray:
    with reading(path):
        if path.suffix == ".txt":
            return np.loadtxt(path, np.int64, ndmin=2, encoding="utf-8-sig")
        if path.suffix == ".npy":
            return np.load(path)
        return checked_sparse(scipy.sparse.load_npz(path)).astype(np.float32).toarray()
