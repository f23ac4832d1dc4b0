# @package _global_
# Polynormer as Luo, Shi and Wu run it, with its local layers alone. The best on validation of 8 settings from their grid
defaults:
  - /exact
  - override /dataset: cora
  - override /split: planetoid
  - override /model: polynormer
split:
  seed: 123
model:
  hidden: 128
  heads: 2
  layers: 2
  local_epochs: 500
  dropout: 0.7
  input_dropout: 0.0
features:
  scaling: none
train:
  epochs: 500
  patience: 100
  lr: 0.01
  weight_decay: 5.0e-4
reference:
  source: Luo et al. 2024
  test: 83.25 ± 0.93
  runs: 5
