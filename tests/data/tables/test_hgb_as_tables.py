"""HGB's graphs, written as a user would have them, score as their own loaders do."""

import numpy as np
import polars as pl
import pytest

from farhop.runner import load_dataset, run

pytestmark = pytest.mark.full


def tables_of(dataset):
    """With the loader's first split. Each type's ids count from 0."""
    schema, split = dataset.graph.schema, dataset.fixed_splits[0]
    nodes = {name: pl.DataFrame({f"{name}_id": np.arange(count)}) for name, count in schema.nodes.items()}
    for name, matrix in dataset.features.by_type.items():
        nodes[name] = nodes[name].with_columns(features=pl.Series(np.array(matrix)))
    first, parts = next(iter(nodes)), np.empty(dataset.graph.num_classified, object)
    for part, rows in split._asdict().items():
        parts[rows] = part
    labels = np.array(dataset.class_names)[dataset.labels[: len(parts)]]
    nodes[first] = nodes[first].with_columns(label=labels, split=pl.Series(parts.tolist()))
    edges = {}
    for (source, name, target), span in schema.edge_spans.items():
        ends = dataset.graph.edges[span] - [schema.node_spans[end].start for end in (source, target)]
        columns = [f"{source}_id", f"{target}_id"] if source != target else [f"citing_{source}", f"cited_{target}"]
        edges[name] = pl.DataFrame(ends, columns, orient="row")
    return nodes, edges


def as_files(tables, folder):
    """With a column for each feature."""
    for name, table in tables.items():
        if "features" in table:
            table = table.drop("features").hstack(pl.DataFrame(table["features"].to_numpy()))
        table.write_csv(folder / f"{name}.csv")
    return ",".join(f"'{folder / name}.csv'" for name in tables)


@pytest.mark.parametrize("name", ["hgb_acm", "hgb_dblp"])
def test_tables_score_as_the_loader_does(name, mirror, tmp_path):
    places = f"mirror={mirror}", f"cache={tmp_path / 'cache'}"
    settings = *places, f"output={tmp_path}", "model=sehgnn", "runs=3", "wandb.mode=disabled"
    nodes, edges = tables_of(load_dataset(name, *places))
    loaded = run(None, f"dataset={name}", "split=fixed", "split.seed=0", *settings)
    settings += "metric=macro_f1", "refit=false"
    if name == "hgb_acm":
        files = f"dataset.nodes=[{as_files(nodes, tmp_path)}]", f"dataset.edges=[{as_files(edges, tmp_path)}]"
        own = run(None, "dataset=table", *files, *settings)
    else:
        own = run(edges, *settings, nodes=nodes)
    assert own[0]["split"] == loaded[0]["split"]
    scores = [np.mean([result["test"] for result in results]) for results in (own, loaded)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert scores[0] > own[0]["without_edges"]["test"] + 0.02
