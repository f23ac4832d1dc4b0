# @package _global_
# GAT for Cornell, dataset=texas and dataset=wisconsin: the best of 20 trials by their mean validation
defaults:
  - /exact
  - override /dataset: cornell
  - override /model: gat
model:
  heads: 4
  hidden: 16
  dropout: 0.5
  input_dropout: 0.0
  output_layer: true
features:
  scaling: l1
train:
  lr: 0.01
  weight_decay: 5.0e-4
  patience: 50
auto:
  tries: 1
