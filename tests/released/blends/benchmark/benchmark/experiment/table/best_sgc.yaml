# @package _global_
# The best of a benchmark's 2 trials on validation
defaults:
- override /dataset: table
- override /split: auto
- override /model: sgc
- override /trick: none
trick: {}
split:
  seed: null
  inductive: auto
  hide_valid: false
  label_fraction: 1.0
  kind: auto
metric: auto
seed: 0
runs: 1
pretrained: null
finetune:
  freeze: false
  other_features: false
features:
  scaling: l1
  dtype: float32
train:
  epochs: 3
  stage_epochs: []
  lr: 0.2
  weight_decay: 1.0e-05
  batch_size: 10000
  fanouts: null
  select: score
  patience: null
  patience_on: selected
  validate_every: 1
  class_weight: none
  threshold: auto
  temperature: auto
  pool: held_out
  precision: float32
  compile: false
dataset:
  _target_: farhop.data.loaders.table.Tables
  name: table
  nodes: nodes.csv
  edges: edges.csv
  graph: null
  features: null
  label: null
  id: null
  source: null
  target: null
  feature_id: null
  split_column: null
  time: null
  weight: null
  edge_values: []
  edge_type: null
  edge_time: null
  ignore: []
  numbers: []
  categories: []
  texts: []
  vectors: []
  text_model: null
  max_columns: auto
  feature_rows: auto
  target_kind: auto
  unlabelled: []
  label_separator: auto
  label_spelling: refuse
  directed: false
  unknown_nodes: refuse
  check_graph: true
  edge_format: auto
  ends: auto
  shift: 0
  adjacency: null
  header: auto
  edge_header: auto
  node_sheet: null
  edge_sheet: null
  feature_sheet: null
  separator: null
  decimal: auto
  encoding: utf-8
  node_encoding: null
  edge_encoding: null
  feature_encoding: null
model:
  _target_: farhop.models.fixed_hops.SGC
  name: sgc
  hops: 2
  operator: gcn
  direction: auto
  edge_weights: auto
