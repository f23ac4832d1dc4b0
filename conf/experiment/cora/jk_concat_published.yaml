# @package _global_
# JK-Concat on random 60/20/20 splits, as published
defaults:
  - /experiment/cora/jk_max_published
model:
  jump: concat
  layers: 6
reference:
  test: 89.1 ± 1.1
