# @package _global_
# GAT as tuned by Luo, Shi and Wu
defaults:
  - /experiment/amazon_photo/gcn
  - override /model: gat
model:
  layers: 3
  hidden: 64
  heads: 1
  bias: false
  attention_dropout: 0.0
reference:
  test: 96.60 ± 0.33
