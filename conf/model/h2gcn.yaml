# @package _global_
# H2GCN: a node, its neighbours and theirs, kept apart
model:
  _target_: farhop.models.h2gcn.H2GCN
  name: h2gcn
  hidden: 64
  layers: 1
  activation: relu # or none
  dropout: 0.5
  input_dropout: 0.0
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
