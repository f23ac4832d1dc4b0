# @package _global_
# JK-MaxPool on random 60/20/20 splits, as published
defaults:
  - /exact
  - override /dataset: cora
  - override /split: random
  - override /model: jknet
model:
  jump: max
  conv: gcn
  layers: 6
  hidden: 32
  dropout: 0.5
  input_dropout: 0.5
features:
  scaling: none
train:
  epochs: 500
  lr: 0.005
  weight_decay: 5.0e-4
auto:
  tries: 1
reference:
  source: the JK-Net paper
  test: 89.6 ± 0.5
  runs: 3
