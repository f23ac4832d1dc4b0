# @package _global_
# GCN with the settings of DGL's example
defaults:
  - /experiment/cora/gcn
  - override /dataset: pubmed
reference:
  test: 79.2
