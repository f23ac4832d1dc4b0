# Your own folder in the layout of DGL's CSVDataset, typed or not
_target_: farhop.data.loaders.dgl_csv.CSVFolder
name: dgl_csv
path: null
node_type: null # the one to classify; null takes the one with labels
fill: # the features of types that have none
  method: neighbours # or complex, transe
  folder: null
# The rest is as in table.yaml
features: null
label: null
split_column: null
ignore: []
keep: []
numbers: []
categories: []
texts: []
vectors: []
text_model: null
max_columns: auto
scale_features: true
feature_rows: auto
feature_id: null
feature_encoding: null
feature_sheet: null
target_kind: auto
unlabelled: auto
label_separator: auto
label_spelling: refuse
unknown_nodes: refuse
decimal: plain # a comma parts the values of a vector
encoding: utf-8
