# @package _global_
# MLP for Cornell, dataset=texas and dataset=wisconsin: the best of 20 trials by their mean validation
defaults:
  - /exact
  - override /dataset: cornell
  - override /model: mlp
model:
  hidden: 32
  dropout: 0.6
  input_dropout: 0.0
features:
  scaling: none
train:
  lr: 0.05
  weight_decay: 5.0e-3
  patience: 50
