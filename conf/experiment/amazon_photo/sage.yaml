# @package _global_
# GraphSAGE as tuned by Luo, Shi and Wu
defaults:
  - /experiment/amazon_photo/gcn
  - override /model: sage
model:
  hidden: 64
  aggregator: mean
  dropout: 0.2
reference:
  test: 96.78 ± 0.23
