# @package _global_
# Label propagation, the leaderboard's recipe
defaults:
  - /exact
  - override /dataset: ogbn-arxiv
  - override /model: label_propagation
model:
  operator: ad
  alpha: 0.9
  rounds: 50
reference:
  source: the OGB leaderboard
  valid: 70.14
  test: 68.32
  runs: 1
  parameters: 0
