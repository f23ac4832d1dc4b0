# @package _global_
# SGC, as published
defaults:
  - /experiment/cora/sgc
  - override /dataset: citeseer
train:
  weight_decay: 2.35e-5
reference:
  test: 71.9
