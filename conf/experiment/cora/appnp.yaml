# @package _global_
# APPNP with the settings of DGL's example
defaults:
  - /exact
  - override /dataset: cora
  - override /model: appnp
model:
  hidden: 64
  hops: 10
  alpha: 0.1
  dropout: 0.5
  input_dropout: 0.5
  edge_dropout: 0.5
features:
  scaling: l1
train:
  epochs: 200
  lr: 0.01
  weight_decay: 5.0e-4
  validate_every: 200
reference:
  source: DGL's example
  test: 83.7
