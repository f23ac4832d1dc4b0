# @package _global_
# GAT with the settings of DGL's example
defaults:
  - /experiment/cora/gat
  - override /dataset: citeseer
reference:
  test: 71.0
