# @package _global_
# GraphSAGE as tuned by Luo, Shi and Wu
defaults:
  - /experiment/coauthor_cs/gcn
  - override /model: sage
model:
  aggregator: mean
  dropout: 0.5
reference:
  test: 96.38 ± 0.11
