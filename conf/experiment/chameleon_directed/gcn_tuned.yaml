# @package _global_
# GCN without self-loops or dropout, as in Dir-GNN's recipe
defaults:
  - /exact
  - override /dataset: chameleon_directed
  - override /model: gcn
model:
  self_loops: false
  dropout: 0.0
  input_dropout: 0.0
  output_layer: true
  norm: batch
train:
  epochs: 500
  lr: 0.005
  weight_decay: 0.0
auto:
  tries: 1
