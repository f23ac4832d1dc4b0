# @package _global_
# GCN as tuned by Luo, Shi and Wu, on their random split
defaults:
  - /exact
  - override /dataset: cora
  - override /split: planetoid
  - override /model: gcn
split:
  seed: 123
model:
  layers: 3
  hidden: 512
  dropout: 0.7
  input_dropout: 0.0
  output_layer: true
  residual: false
  norm: none
  activation: relu
features:
  scaling: none
train:
  epochs: 500
  lr: 0.001
  weight_decay: 5.0e-4
auto:
  tries: 1
reference:
  source: Luo et al. 2024
  test: 85.10 ± 0.67
  runs: 5
