"""Generated from whole numbers and NumPy's frozen generator, so that their hashes hold on every machine."""

import numpy as np

from farhop.data import Dataset, Graph, Split, typed_dataset

NODES, CLASSES = 120, 3


def load(workspace, kind):
    random, labels = np.random.RandomState(0), np.arange(NODES) % CLASSES
    features = (random.randint(-6, 7, (NODES, 6)) + 4 * (labels[:, None] == np.arange(6) % CLASSES)) / 4
    # Most edges stay within a class. None leaves its block of 12 nodes when there are several graphs.
    sources = random.randint(NODES, size=3 * NODES)
    ends = sources + CLASSES * random.randint(1, 4, len(sources)) + (random.randint(5, size=len(sources)) == 0)
    edges = np.c_[sources, sources // 12 * 12 + ends % 12 if kind == "several" else ends % NODES]
    public, *fixed = (Split(*np.split(random.permutation(NODES), [36, 72, 108])[:3]) for _ in range(3))
    years = 1998.0 + random.randint(12, size=NODES)
    rest = {"num_classes": CLASSES, "generated": True, "fixed_splits": fixed, **public._asdict()}
    if kind == "typed":
        writes = np.c_[random.randint(12, size=NODES), :NODES]
        relations = {("paper", "cites", "paper"): edges, ("author", "writes", "paper"): writes}
        graph = Graph.typed({"paper": NODES, "author": 12}, relations)
        return typed_dataset(graph, {"paper": features, "author": features[:12]}, labels, workspace, **rest)
    return Dataset(
        graph=Graph(edges, NODES, undirected=True),
        features=features,
        labels=(labels[:, None] - np.arange(CLASSES)) % CLASSES < 2 if kind == "multilabel" else labels,
        graph_ids=np.arange(NODES) // 12 if kind == "several" else None,
        read_times=lambda: years,
        **rest,
    )
