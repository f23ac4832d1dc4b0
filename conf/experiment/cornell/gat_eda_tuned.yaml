# @package _global_
# GAT-EDA for Cornell, dataset=texas and dataset=wisconsin: the best of 20 trials by their mean validation
defaults:
  - /exact
  - override /dataset: cornell
  - override /model: gat_eda
model:
  heads: 4
  hidden: 8
  dropout: 0.6
  input_dropout: 0.0
  output_layer: false
features:
  scaling: none
train:
  lr: 0.05
  weight_decay: 5.0e-3
  patience: 50
