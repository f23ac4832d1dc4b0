# @package _global_
# JK-LSTM on random 60/20/20 splits, as published
defaults:
  - /experiment/cora/jk_max_published
model:
  jump: lstm
  layers: 1
reference:
  test: 85.8 ± 1.0
