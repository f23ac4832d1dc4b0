# @package _global_
# SIGN, the leaderboard's recipe
defaults:
  - /experiment/ogbn-arxiv/sign
  - override /dataset: ogbn-products
model:
  operator: mean
  dropout: 0.4
  input_dropout: 0.3
reference:
  valid: 92.99 ± 0.04
  test: 80.52 ± 0.16
  parameters: 3483703
