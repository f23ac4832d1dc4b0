"""The files that the docs' commands name. All are generated, apart from what the mirror has."""

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
import yaml
from doc_pages import PAGES, code_in
from helpers import small_dataset, write_ogb, write_ppi

OGB = ("ogbn-arxiv", "ogbn-products", "ogbn-mag", "ogbn-papers100M")
LABELS = {"nodes": "topic", "new_nodes": "topic", "labels": "label", "accounts": "is_fraud", "counties": "income"}


def write_mirror(folder, real):
    """The large graphs are small generated ones in their layouts. The others link to the `real` mirror."""
    dataset = small_dataset()
    for name in OGB:
        write_ogb(folder, name, dataset)
    write_ppi(folder)
    write_reddit(folder / "reddit", dataset)
    for source in real.iterdir():
        if not (link := folder / source.name).exists():
            link.symlink_to(source)
    return folder


def write_reddit(folder, dataset):
    folder.mkdir()
    nodes, edges = dataset.graph.num_nodes, dataset.graph.edges
    matrix = scipy.sparse.coo_matrix((np.ones(len(edges)), tuple(edges.T)), (nodes, nodes))
    scipy.sparse.save_npz(folder / "reddit_graph.npz", matrix)
    parts = np.arange(nodes) % 3 + 1
    np.savez(folder / "reddit_data.npz", feature=dataset.features, label=dataset.labels, node_types=parts)


def write_users_files(folder, mirror):
    random, size = np.random.default_rng(0), 200
    kind = np.arange(size) % 2
    days = pd.date_range("2020-01-01", periods=size).strftime("%Y-%m-%d")
    nodes = pd.DataFrame({"id": range(size), "size": random.normal(kind), "opened": days})
    graph = nx.connected_watts_strogatz_graph(size, 4, 0.1, seed=0)
    edges = nx.to_pandas_edgelist(graph)
    for name, label in LABELS.items():
        values = random.normal(kind) if label == "income" else kind
        nodes.assign(**{label: values}).to_csv(folder / f"{name}.csv", index=False)
    for name in ("edges", "new_edges", "borders"):
        edges.to_csv(folder / f"{name}.csv", index=False)
    amounts, ratings = random.integers(1, 9, (2, len(edges)))
    paid = days[edges.max(axis=1)]
    edges.assign(amount=amounts, rating=ratings, paid=paid).to_csv(folder / "payments.csv", index=False)
    nodes.assign(label=kind).to_csv(folder / "users.csv", index=False)
    nodes[:20].to_csv(folder / "products.csv", index=False)
    (edges % [size, 20]).set_axis(["user_id", "product_id"], axis=1).to_csv(folder / "purchases.csv", index=False)
    cast = {name: 2 * random.integers(9, size=size) + kind for name in ("director", "actor_1", "actor_2")}
    nodes.assign(label=kind, **cast).to_csv(folder / "films.csv", index=False)
    scipy.io.mmwrite(folder / "web.mtx", nx.to_scipy_sparse_array(graph))
    nx.set_node_attributes(graph, {node: {"club": "ab"[node % 2], "size": nodes["size"][node]} for node in graph})
    nx.write_graphml(graph, folder / "friends.graphml")

    # With this file, the folder is in DGL's layout.
    node_data = {"file_name": "labels.csv", "node_id_field": "id"}
    edge_data = {"file_name": "edges.csv", "src_id_field": "source", "dst_id_field": "target"}
    meta = {"dataset_name": "mine", "node_data": [node_data], "edge_data": [edge_data]}
    (folder / "meta.yaml").write_text(yaml.safe_dump(meta))

    for source in (mirror / "facebook_pages").iterdir():
        (folder / source.name).symlink_to(source)


def write_own_files(folder):
    """Those that some page tells the reader to save."""
    for block in (block for page in PAGES for block in code_in(page) if block.file):
        (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / block.file).write_text(block.text)
