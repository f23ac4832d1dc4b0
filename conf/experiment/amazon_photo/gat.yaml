# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - override /dataset: amazon_photo
  - override /model: gat
model:
  layers: 3
  hidden: 64
  heads: 1
  bias: false
  attention_dropout: 0.0
  dropout: 0.5
  input_dropout: 0.0
  output_layer: true
  residual: true
  norm: layer
  activation: relu
features:
  scaling: l1
train:
  epochs: 1000
  lr: 0.001
  weight_decay: 5.0e-5
auto:
  tries: 1
reference:
  source: Luo et al. 2024
  test: 96.60 ± 0.33
  runs: 3
