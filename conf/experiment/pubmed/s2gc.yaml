# @package _global_
# S2GC, as published
defaults:
  - /experiment/cora/s2gc
  - override /dataset: pubmed
train:
  weight_decay: 2.0e-5
reference:
  test: 80.6
