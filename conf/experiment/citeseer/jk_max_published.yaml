# @package _global_
# JK-MaxPool on random 60/20/20 splits, as published
defaults:
  - /experiment/cora/jk_max_published
  - override /dataset: citeseer
model:
  jump: max
  layers: 1
reference:
  test: 77.7 ± 0.5
