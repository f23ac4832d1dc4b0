"""A generated shop from CSV files to predictions: 1M users, 100,000 products and 10M purchases, and a tenth of that.

The farhop command runs with its defaults. There is no baseline, so `ratio` is ten times the small shop's processor
time over the large one's: 1 means linear growth. An argument divides both sizes, and further ones go to farhop.
"""

import json
import resource
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from support.harness import cold_cache, report, require
from support.watch import watch

USERS, USERS_PER_PRODUCT, PURCHASES_PER_USER, TASTES, LABELLED_SHARE = 1_000_000, 10, 10, 4, 0.1


def write_shop(folder: Path, users: int) -> np.ndarray:
    """Returns the users' tastes, which half of their purchases follow. Both kinds of id count from 0."""
    random, products, purchases = np.random.default_rng(0), users // USERS_PER_PRODUCT, users * PURCHASES_PER_USER
    tastes, buyers = random.integers(TASTES, size=users), random.integers(users, size=purchases)
    shelves = np.where(random.random(purchases) < 0.5, tastes[buyers], random.integers(TASTES, size=purchases))
    labels = "taste " + pl.Series(tastes).cast(pl.String)
    tables: dict[str, dict[str, Any]] = {
        "users": {
            "user_id": np.arange(users),
            "age": random.normal(40 + 3 * tastes, 12).round(),
            "region": random.choice(["north", "east", "south", "west"], users),
            "label": labels.set(pl.Series(random.random(users) > LABELLED_SHARE), None),
        },
        "products": {
            "product_id": np.arange(products),
            "price": random.lognormal(3, 1, products).round(2),
            "shelf": np.array(["books", "food", "tools", "toys"])[np.arange(products) % TASTES],
        },
        "purchases": {
            "user_id": buyers,
            # A few products sell far more than the rest.
            "product_id": TASTES * (random.random(purchases) ** 2 * (products // TASTES)).astype(int) + shelves,
        },
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return labels.to_numpy()


def measure(users: int, overrides: list[str]) -> dict[str, Any]:
    with cold_cache() as folder:
        tastes, before = write_shop(folder, users), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        files = f"dataset.nodes=['{folder}/users.csv','{folder}/products.csv']", f"dataset.edges={folder}/purchases.csv"
        figures = watch(folder, "dataset=table", *files, "predictions=true", "device=cpu", *overrides)
        figures["cpu_seconds"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        (path,) = folder.glob("output/*/result.json")
        result, predicted = json.loads(path.read_bytes()), pl.read_csv(path.with_name("predictions.csv"))
    accuracy = float(np.mean(predicted["prediction"].to_numpy() == tastes[predicted["node_id"]]))
    require(len(predicted) == users and accuracy > result["without_edges"]["test"] + 0.2, "the purchases went unused")
    return figures | {"accuracy": accuracy, "without_edges": result["without_edges"]["test"]}


if __name__ == "__main__":
    users = USERS // int(sys.argv[1]) if sys.argv[1:] else USERS
    small, large = measure(users // 10, sys.argv[2:]), measure(users, sys.argv[2:])
    growth = large["cpu_seconds"] / small["cpu_seconds"]
    report(10 / growth, growth=growth, users=users, small=small, large=large)
