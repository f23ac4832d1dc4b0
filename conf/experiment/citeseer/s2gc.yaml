# @package _global_
# S2GC, as published
defaults:
  - /experiment/cora/s2gc
  - override /dataset: citeseer
train:
  epochs: 150
  weight_decay: 1.0e-4
reference:
  test: 73.6
