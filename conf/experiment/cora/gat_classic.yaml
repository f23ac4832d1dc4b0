# @package _global_
# GAT as tuned by Luo, Shi and Wu, on their random split
defaults:
  - /experiment/cora/gcn_classic
  - override /model: gat
model:
  heads: 1
  bias: false
  attention_dropout: 0.0
  dropout: 0.2
  residual: true
reference:
  test: 84.46 ± 0.55
