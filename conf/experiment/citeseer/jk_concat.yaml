# @package _global_
# JK-Concat on random 60/20/20 splits: the best of 24 settings on validation
defaults:
  - /experiment/cora/jk_concat
  - override /dataset: citeseer
