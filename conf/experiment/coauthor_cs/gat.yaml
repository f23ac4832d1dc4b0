# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - override /dataset: coauthor_cs
  - override /model: gat
model:
  layers: 1
  hidden: 256
  heads: 1
  bias: false
  attention_dropout: 0.0
  dropout: 0.3
  input_dropout: 0.0
  output_layer: true
  residual: true
  norm: layer
  activation: relu
features:
  scaling: l1
train:
  epochs: 1500
  lr: 0.001
  weight_decay: 5.0e-4
auto:
  tries: 1
reference:
  source: Luo et al. 2024
  test: 96.21 ± 0.14
  runs: 3
