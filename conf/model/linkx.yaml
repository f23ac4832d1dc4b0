# @package _global_
# LINKX: one MLP on a node's features, and one on its row of the adjacency matrix
model:
  _target_: farhop.models.linkx.LINKX
  name: linkx
  hidden: 64
  adjacency_layers: 1
  feature_layers: 1
  layers: 1
  dropout: 0.5
  input_dropout: 0.0
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
