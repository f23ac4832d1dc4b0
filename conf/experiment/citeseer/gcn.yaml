# @package _global_
# GCN with the settings of DGL's example
defaults:
  - /experiment/cora/gcn
  - override /dataset: citeseer
reference:
  test: 70.7
