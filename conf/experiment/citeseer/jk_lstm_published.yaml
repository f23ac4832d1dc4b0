# @package _global_
# JK-LSTM on random 60/20/20 splits, as published
defaults:
  - /experiment/cora/jk_max_published
  - override /dataset: citeseer
model:
  jump: lstm
  layers: 2
reference:
  test: 74.7 ± 0.9
