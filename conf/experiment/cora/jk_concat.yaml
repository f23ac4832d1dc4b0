# @package _global_
# JK-Concat on random 60/20/20 splits: the best of 24 settings on validation
defaults:
  - /experiment/cora/jk_max
model:
  jump: concat
  layers: 2
  hidden: 128
  dropout: 0.7
train:
  weight_decay: 5.0e-3
