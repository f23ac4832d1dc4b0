# @package _global_
# GAMLP with recursive attention and the label branch, as published
defaults:
  - /exact
  - override /dataset: ogbn-papers100M
  - override /model: gamlp
model:
  hops: 6
  operator: gcn
  hidden: 1024
  attention: recursive
  score_activation: sigmoid
  residual: false
  initial_residual: 0.5
  output_layers: 6
  batch_norm: all
  dropout: 0.5
  input_dropout: 0.0
  attention_dropout: 0.0
  labels: published
  label_hops: 9
  label_operator: mean_reversed
  label_layers: 4
  label_dropout: 0.0
features:
  scaling: none
train:
  epochs: 100
  lr: 0.001
  weight_decay: 0.0
  batch_size: 5000
  patience: 300
  validate_every: 1
  pool: held_out
reference:
  source: the OGB leaderboard
  valid: 71.17 ± 0.14
  test: 67.71 ± 0.20
  runs: 3
  parameters: 16308751
