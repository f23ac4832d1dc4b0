# @package _global_
# GraphSAGE with the settings of DGL's example
defaults:
  - /experiment/cora/gcn
  - override /model: sage
model:
  aggregator: gcn
reference:
  test: 83.3
