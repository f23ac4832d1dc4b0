# Your own tables of nodes and edges: CSV, TSV, gzip or Parquet
_target_: farhop.data.loaders.table.Tables
name: table
nodes: null
edges: null
features: null # a .npy, .npz or .json file, or structural
# Columns. null takes the obvious one
label: null
id: null
source: null
target: null
split_column: null # none draws a split although the table has one
# Columns to leave out, and columns whose kind is not what it seems
ignore: []
numbers: []
categories: []
texts: []
vectors: []
text_model: null # a sentence-transformers model in place of TF-IDF
max_columns: auto # of words, categories and sparse files together; null never compresses them
feature_rows: auto # or table, id
unlabelled: [] # labels that mark a node to predict, besides an empty one
label_separator: auto # or none, comma, or a character
label_spelling: refuse # or merge, keep
directed: false
unknown_nodes: refuse # or add, drop
separator: null # or tab, space, comma, or a character
decimal: auto # or point, comma
encoding: utf-8
