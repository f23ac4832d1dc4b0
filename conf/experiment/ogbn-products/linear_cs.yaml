# @package _global_
# A linear model on the plain features, then C&S, the leaderboard's recipe
defaults:
  - /experiment/ogbn-arxiv/linear_cs
  - override /dataset: ogbn-products
trick:
  correct_smooth:
    scale: 20
    correct_alpha: 1.0
    correct_operator: dad
    smooth_alpha: 0.9
features:
  scaling: none
train:
  lr: 0.1
reference:
  valid: 91.03 ± 0.01
  test: 82.54 ± 0.03
  parameters: 4747
