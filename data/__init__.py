"""Datasets, propagation and the cache. The names below are public; the modules are not.

Importing this package must not import torch, nor scipy.sparse, which SciPy loads on first use:
the command line uses it to report errors.
"""

from farhop.data.dataset import Dataset, Split
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.imports import import_dgl
from farhop.data.schema import Schema
from farhop.data.typed import typed_dataset

__all__ = ["Dataset", "FarhopError", "Graph", "Schema", "Split", "import_dgl", "typed_dataset"]
