# @package _global_
# GCNII* on the ten fixed splits, as published
defaults:
  - /experiment/citeseer/gcnii_fixed
  - override /dataset: texas
model:
  layers: 32
  strength: 1.5
  layer_weight_decay: 1.0e-4
train:
  weight_decay: 1.0e-4
reference:
  test: 77.84
