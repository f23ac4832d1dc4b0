# @package _global_
# GraphSAGE as tuned by Luo, Shi and Wu, on their random split
defaults:
  - /experiment/cora/gcn_classic
  - override /model: sage
model:
  hidden: 256
  aggregator: mean
reference:
  test: 83.88 ± 0.65
