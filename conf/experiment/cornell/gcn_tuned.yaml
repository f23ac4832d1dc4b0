# @package _global_
# GCN for Cornell, dataset=texas and dataset=wisconsin: the best of 20 trials by their mean validation
defaults:
  - /exact
  - override /dataset: cornell
  - override /model: gcn
model:
  hidden: 128
  dropout: 0.5
  input_dropout: 0.0
  output_layer: false
features:
  scaling: l1
train:
  lr: 0.05
  weight_decay: 5.0e-4
  patience: 50
auto:
  tries: 1
