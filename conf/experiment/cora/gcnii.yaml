# @package _global_
# GCNII with 64 layers, as published
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gcnii
model:
  layers: 64
  hidden: 64
  alpha: 0.1
  strength: 0.5
  dropout: 0.6
  layer_weight_decay: 0.01
features:
  scaling: l1
train:
  epochs: 1500
  lr: 0.01
  weight_decay: 5.0e-4
  select: loss
  patience: 100
reference:
  source: the GCNII authors
  test: 85.5
