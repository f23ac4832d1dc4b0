# @package _global_
# H2GCN-1 on the ten fixed splits, with the best of 20 trials on validation
defaults:
  - /exact
  - override /dataset: wisconsin
  - override /model: h2gcn
  - override /split: fixed
model:
  hidden: 64
  layers: 1
  activation: relu
  dropout: 0.6
  input_dropout: 0.0
features:
  scaling: none
train:
  epochs: 500
  lr: 0.01
  weight_decay: 0.01
  patience: 200
reference:
  source: the H2GCN paper
  test: 86.67 ± 4.69
  runs: 10
