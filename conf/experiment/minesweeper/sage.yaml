# @package _global_
# GraphSAGE as tuned by Luo, Shi and Wu
defaults:
  - /experiment/minesweeper/gcn
  - override /model: sage
model:
  layers: 15
  aggregator: mean
reference:
  test: 97.77 ± 0.62
