# @package _global_
# GCN as tuned by Luo, Shi and Wu
defaults:
  - /exact
  - override /dataset: amazon_photo
  - override /model: gcn
model:
  layers: 6
  hidden: 256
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
  test: 96.10 ± 0.46
  runs: 3
