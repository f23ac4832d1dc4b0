# @package _global_
# Label propagation, the leaderboard's recipe
defaults:
  - override /dataset: ogbn-arxiv
  - override /model: label_propagation
model:
  operator: ad
  alpha: 0.9
  rounds: 50
