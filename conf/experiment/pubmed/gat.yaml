# @package _global_
# GAT with the settings of DGL's example
defaults:
  - /experiment/cora/gat
  - override /dataset: pubmed
reference:
  test: 78.0
