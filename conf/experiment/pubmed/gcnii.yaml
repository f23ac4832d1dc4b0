# @package _global_
# GCNII with 16 layers, as published
defaults:
  - /experiment/cora/gcnii
  - override /dataset: pubmed
model:
  layers: 16
  hidden: 256
  strength: 0.4
  dropout: 0.5
  layer_weight_decay: 5.0e-4
reference:
  test: 80.3
