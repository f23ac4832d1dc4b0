# @package _global_
# GAT with the depth, width and training of phgcn_tuned, for comparison
defaults:
  - /exact
  - override /dataset: motifs
  - override /model: gat
model:
  hidden: 32
  layers: 3
  heads: 2
  output_layer: true
  dropout: 0.0
  input_dropout: 0.0
  attention_dropout: 0.0
train:
  epochs: 30
  lr: 0.01
  weight_decay: 0.0
  batch_size: 200
auto:
  tries: 1
