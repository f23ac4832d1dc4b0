# @package _global_
# GAT as tuned by Luo, Shi and Wu, on their random split
defaults:
  - override /dataset: cora
  - override /split: planetoid
  - override /model: gat
split:
  seed: 123
model:
  layers: 3
  hidden: 512
  heads: 1
  bias: false
  attention_dropout: 0.0
  dropout: 0.2
  input_dropout: 0.0
  output_layer: true
  residual: true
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
  test: 84.46 ± 0.55
  runs: 5
