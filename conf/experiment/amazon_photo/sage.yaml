# @package _global_
# GraphSAGE as tuned by Luo, Shi and Wu
defaults:
  - override /dataset: amazon_photo
  - override /model: sage
model:
  layers: 6
  hidden: 64
  aggregator: mean
  dropout: 0.2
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
  test: 96.78 ± 0.23
  runs: 3
