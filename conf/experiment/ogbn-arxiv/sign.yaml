# @package _global_
# SIGN, the leaderboard's recipe
defaults:
  - /exact
  - override /dataset: ogbn-arxiv
  - override /model: sign
model:
  hops: 5
  operator: mean_reversed_loops
  hidden: 512
  layers: 2
  dropout: 0.5
  input_dropout: 0.1
features:
  scaling: none
train:
  epochs: 1000
  lr: 0.001
  weight_decay: 0.0
  batch_size: 50000
  patience: null
  validate_every: 10
reference:
  source: the OGB leaderboard
  valid: 73.23 ± 0.06
  test: 71.95 ± 0.11
  parameters: 3566128
