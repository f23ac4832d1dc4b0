# @package _global_
# GraphSAGE with the settings of DGL's example
defaults:
  - /experiment/cora/sage
  - override /dataset: citeseer
reference:
  test: 71.1
