# @package _global_
# Label propagation, the leaderboard's recipe
defaults:
  - /experiment/ogbn-arxiv/label_propagation
  - override /dataset: ogbn-products
model:
  operator: dad
  alpha: 0.5
reference:
  valid: 90.91
  test: 74.34
