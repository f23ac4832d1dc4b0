"""The graphs on which `model=auto` was developed, and those that are kept for its final scores.

No trial on a final graph may inform the portfolio. Files are named from the folder `FARHOP_MIRROR`.
"""

import os
import re

FINAL = {
    "actor": "dataset=actor",
    "dblp": "dataset=dblp",
    "facebook_pages": "dataset=table dataset.name=facebook_pages dataset.nodes=facebook_pages/facebook_target.csv "
    "dataset.edges=facebook_pages/facebook_edges.csv dataset.features=facebook_pages/facebook.json "
    "dataset.label=page_type",
    "biogrid": "dataset=biogrid metric=average_precision",
    "wordnet": "dataset=table dataset.name=wordnet dataset.nodes=wordnet/nodes.csv.gz "
    "dataset.edges=wordnet/edges.csv.gz metric=accuracy",
    "hgb_imdb": "dataset=hgb_imdb",
}
COUNTY = (
    "dataset=table dataset.name=us_county dataset.nodes=us_county/nodes.csv dataset.edges=us_county/edges.csv "
    "dataset.label="
)
SHARES = {
    "20": "split=per_class split.valid=40",
    "10%": "split=random split.train=0.1 split.valid=0.25",
    "50%": "split=random split.train=0.5 split.valid=0.25",
}
# A task is a graph with so many training labels, or with its usual split. Some graphs lack 60 nodes in a class.
DEVELOPMENT = {
    f"{graph}/{share}": f"dataset={graph} {SHARES[share]}"
    for graph in (
        *("cora", "citeseer", "pubmed", "amazon_photo", "coauthor_cs"),
        *("chameleon_filtered", "chameleon_directed", "minesweeper", "tolokers"),
    )
    for share in SHARES
}
DEVELOPMENT |= {
    f"{graph}/5": f"dataset={graph} {SHARES['20']} split.train=5"
    for graph in ("cora", "citeseer", "pubmed", "amazon_photo")
}
DEVELOPMENT |= {"wisconsin/50%": f"dataset=wisconsin {SHARES['50%']}"}
DEVELOPMENT |= {
    "us_county/10%": f"{COUNTY}income {SHARES['10%']}",
    "us_county/50%": f"{COUNTY}election {SHARES['50%']}",
}
DEVELOPMENT |= {graph: f"dataset={graph}" for graph in ("hgb_dblp", "hgb_acm")}
DEVELOPMENT |= {graph: f"dataset={graph} dataset.features=structural" for graph in ("ogbn-arxiv", "arxiv_year")}
# Development graphs on their usual splits, for which there are published scores.
PUBLISHED = {
    graph: DEVELOPMENT.get(graph, f"dataset={graph}")
    for graph in ("minesweeper", "chameleon_directed", "hgb_dblp", "hgb_acm", "ogbn-arxiv")
}


def with_paths(settings: str) -> list[str]:
    return [re.sub(r"=(?=\w+/[\w.]+\.\w+$)", f"={os.environ['FARHOP_MIRROR']}/", word) for word in settings.split()]
