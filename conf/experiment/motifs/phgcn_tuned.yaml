# @package _global_
# PH-GCN with a global decay of 1. At 10 a node attends to little but itself, and learns nothing here
defaults:
  - /exact
  - override /dataset: motifs
  - override /model: phgcn
model:
  global_decay: 1.0
  layers: 3
  heads: 2
  output_layer: true
  dropout: 0.0
  input_dropout: 0.0
train:
  epochs: 30
  lr: 0.01
  weight_decay: 0.0
  batch_size: 200
auto:
  tries: 1
