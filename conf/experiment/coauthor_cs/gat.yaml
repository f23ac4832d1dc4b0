# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - /experiment/coauthor_cs/gcn
  - override /model: gat
model:
  layers: 1
  hidden: 256
  heads: 1
  bias: false
  attention_dropout: 0.0
reference:
  test: 96.21 ± 0.14
