# @package _global_
# GCNII with 32 layers, as published
defaults:
  - /experiment/cora/gcnii
  - override /dataset: citeseer
model:
  layers: 32
  hidden: 256
  strength: 0.6
  dropout: 0.7
  layer_weight_decay: 0.01
reference:
  test: 73.4
