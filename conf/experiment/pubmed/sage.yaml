# @package _global_
# GraphSAGE with the settings of DGL's example
defaults:
  - /experiment/cora/sage
  - override /dataset: pubmed
reference:
  test: 78.3
