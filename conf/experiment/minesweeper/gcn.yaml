# @package _global_
# GCN as tuned by Luo, Shi and Wu
defaults:
  - override /dataset: minesweeper
  - override /model: gcn
model:
  layers: 12
  hidden: 64
  dropout: 0.2
  input_dropout: 0.0
  output_layer: true
  residual: true
  norm: batch
  activation: relu
features:
  scaling: none
train:
  epochs: 2000
  lr: 0.01
  weight_decay: 0.0
auto:
  tries: 1
reference:
  source: Luo et al. 2024
  test: 97.86 ± 0.24
  runs: 3
