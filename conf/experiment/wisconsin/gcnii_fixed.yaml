# @package _global_
# GCNII* on the ten fixed splits, as published
defaults:
  - /experiment/citeseer/gcnii_fixed
  - override /dataset: wisconsin
model:
  layers: 16
  strength: 1.0
  layer_weight_decay: 5.0e-4
train:
  weight_decay: 5.0e-4
reference:
  test: 81.57
