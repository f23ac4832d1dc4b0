# @package _global_
# Boosted trees on a node's columns, and on summaries of its neighbours' columns and labels
model:
  _target_: farhop.models.trees.Trees
  name: trees
  hops: 2
  label_hops: 2
  label_folds: 10
  metapaths: 12 # the most, on a typed graph; null merges the types
  wide_from: 100
  components: 32
  rounds: 10
  leaves: 31
  leaf_size: 20
  column_share: 0.3
  row_share: 0.8
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  epochs: 100
  lr: 0.05
  weight_decay: 1.0
  select: loss
  patience: 5
