# @package _global_
# GCN with the settings of DGL's example
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gcn
model:
  layers: 2
  hidden: 16
  dropout: 0.5
  input_dropout: 0.0
features:
  scaling: l1
train:
  epochs: 200
  lr: 0.01
  weight_decay: 5.0e-4
  validate_every: 200
auto:
  tries: 1
reference:
  source: DGL's example
  test: 81.0
