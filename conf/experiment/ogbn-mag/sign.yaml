# @package _global_
# SIGN on the merged graph, the leaderboard's recipe
defaults:
  - /experiment/ogbn-arxiv/sign
  - override /dataset: ogbn-mag
model:
  operator: mean
  input_dropout: 0.0
reference:
  valid: 40.68 ± 0.10
  test: 40.46 ± 0.12
  parameters: 3724645
