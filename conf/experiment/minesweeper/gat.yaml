# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - /experiment/minesweeper/gcn
  - override /model: gat
model:
  layers: 15
  heads: 1
  bias: false
  attention_dropout: 0.0
  init: pyg
reference:
  test: 97.73 ± 0.73
