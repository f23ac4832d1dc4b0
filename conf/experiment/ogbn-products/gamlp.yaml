# @package _global_
# GAMLP with recursive attention and the label branch, as published
defaults:
  - /exact
  - override /dataset: ogbn-products
  - override /model: gamlp
model:
  hops: 5
  operator: mean
  hidden: 512
  attention: recursive
  score_activation: leaky_relu
  residual: true
  initial_residual: 0.5
  output_layers: 4
  batch_norm: all
  dropout: 0.5
  input_dropout: 0.2
  attention_dropout: 0.5
  labels: published
  label_hops: 9
  label_operator: mean
  label_layers: 4
  label_dropout: 0.0
features:
  scaling: none
train:
  epochs: 400
  lr: 0.001
  weight_decay: 0.0
  batch_size: 50000
  patience: 300
  validate_every: 10
  pool: held_out
reference:
  source: the OGB leaderboard
  valid: 93.12 ± 0.03
  test: 83.54 ± 0.09
  parameters: 3335831
