# @package _global_
# A linear model on the plain features, then C&S, the leaderboard's recipe
defaults:
  - /exact
  - override /dataset: ogbn-arxiv
  - override /model: mlp
  - override /trick: correct_smooth
model:
  layers: 1
  input_dropout: 0.0
trick:
  correct_smooth:
    scale: auto
    correct_alpha: 0.87
    correct_operator: ad
    smooth_alpha: 0.81
    smooth_operator: dad
    rounds: 50
    keep: last
features:
  scaling: standard
train:
  epochs: 999
  lr: 0.01
  weight_decay: 0.0
  batch_size: null
reference:
  source: the OGB leaderboard
  valid: 73.00 ± 0.01
  test: 71.26 ± 0.01
  parameters: 5160
