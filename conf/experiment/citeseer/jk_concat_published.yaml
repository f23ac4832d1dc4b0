# @package _global_
# JK-Concat on random 60/20/20 splits, as published
defaults:
  - /experiment/cora/jk_max_published
  - override /dataset: citeseer
model:
  jump: concat
  layers: 1
reference:
  test: 78.3 ± 0.8
