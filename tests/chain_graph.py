"""A generated graph that is long and thin, so that a node's surroundings are a small part of it."""

import numpy as np
import pandas as pd

QUICK = "train.epochs=12", "wandb.mode=disabled", "device=cpu"
KINDS = np.array(["fir", "oak", "yew"])


def rows(random, ids, kinds):
    return pd.DataFrame(
        {
            "id": ids,
            "height": random.normal(kinds, 1.2),
            "age": random.normal(size=len(ids)),
            "soil": random.choice(["clay", "sand", "peat"], len(ids)),
        }
    )


def chain(count=400, seed=0):
    """Every fourth node has no label."""
    random, numbers = np.random.default_rng(seed), np.arange(count)
    kinds, ids = numbers // 15 % 3, np.array([f"n{number}" for number in numbers])
    nodes = rows(random, ids, kinds).assign(kind=np.where(numbers % 4, KINDS[kinds], None))
    ends = np.r_[np.c_[numbers[:-1], numbers[1:]], np.c_[numbers[:-3:2], numbers[3::2]]]
    ends = np.where(random.random((len(ends), 1)) < 0.5, ends, ends[:, ::-1])
    edges = pd.DataFrame({"source": ids[ends[:, 0]], "target": ids[ends[:, 1]]})
    return nodes, edges.assign(amount=random.uniform(0.5, 3, len(edges)), way=random.choice(["a", "b"], len(edges)))


def addition(nodes, edges, seed):
    """New rows, changed rows, edges of both, edges between old nodes, and edges that are there already."""
    random = np.random.default_rng(seed)
    fresh = [f"new{number}" for number in range(random.integers(1, 4))]
    pool = nodes["id"] if seed % 3 == 2 else nodes["id"][nodes["kind"].isna()]
    ids = random.permutation([*fresh, *random.choice(pool, random.integers(3), replace=False)])
    near = random.choice(nodes["id"], 4, replace=False)
    pairs = [(random.choice(fresh), each) for each in near[:2]] + [tuple(near[2:]), (fresh[0], fresh[-1])]
    further = pd.DataFrame([each[:: random.choice([1, -1])] for each in pairs], columns=["source", "target"])
    further = further[further["source"] != further["target"]].assign(amount=2.5, way="a")
    return rows(random, ids, random.integers(3, size=len(ids))), pd.concat(
        [further, edges.sample(3, random_state=seed)]
    )


def grown(nodes, edges, new_rows, new_edges):
    labelled = new_rows.merge(nodes[["id", "kind"]], how="left")
    return pd.concat([nodes[~nodes["id"].isin(new_rows["id"])], labelled]), pd.concat(
        [edges, new_edges]
    ).drop_duplicates()
