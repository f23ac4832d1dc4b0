# @package _global_
# GCNII: a deep GCN with an initial residual and an identity mapping
model:
  _target_: farhop.models.restarts.GCNII
  name: gcnii
  hidden: 64
  layers: 16
  alpha: 0.1
  strength: 0.5 # the paper's lambda
  dropout: 0.5
  layer_weight_decay: 0.01 # null for train.weight_decay
  starred: false # GCNII*: the initial residual has weights of its own
  direction: auto # or undirected, in, out
  edge_weights: auto # or raw, log, none
train:
  epochs: 500
  patience: 100
