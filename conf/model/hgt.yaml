# @package _global_
# HGT: attention with weights for each node type and relation
model:
  _target_: farhop.models.hgt.HGT
  name: hgt
  hidden: 64
  heads: 4
  layers: 2
  relative_time: false # needs a dataset with dates
  per_relation: false # a softmax for each relation, as in HGB
  norm: true
  last_norm: true
  dropout: 0.5
  input_dropout: 0.0
  direction: auto # or undirected, in, out, both
  edge_weights: auto # or raw, log, none
train:
  lr: 0.005
  patience: 50
