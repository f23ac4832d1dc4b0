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


def with_paths(settings: str) -> list[str]:
    return [re.sub(r"=(?=\w+/[\w.]+\.\w+$)", f"={os.environ['FARHOP_MIRROR']}/", word) for word in settings.split()]
