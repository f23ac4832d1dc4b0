# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - override /dataset: minesweeper
  - override /model: gat
model:
  layers: 15
  hidden: 64
  heads: 1
  bias: false
  attention_dropout: 0.0
  dropout: 0.2
  input_dropout: 0.0
  output_layer: true
  residual: true
  norm: batch
  activation: relu
  init: pyg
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
  test: 97.73 ± 0.73
  runs: 3
