# @package _global_
# JK-MaxPool on random 60/20/20 splits: the best of 24 settings on validation
defaults:
  - /experiment/citeseer/jk_concat
model:
  jump: max
