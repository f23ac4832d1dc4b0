# @package _global_
# LINKX on the ten fixed splits, with the best of 20 trials on validation
defaults:
  - /exact
  - override /dataset: wisconsin
  - override /model: linkx
  - override /split: fixed
model:
  hidden: 64
  adjacency_layers: 1
  feature_layers: 1
  layers: 1
  dropout: 0.5
  input_dropout: 0.0
train:
  epochs: 500
  weight_decay: 0.0
  patience: 100
reference:
  source: the LINKX paper
  test: 75.5
  runs: 10
