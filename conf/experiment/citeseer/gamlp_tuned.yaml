# @package _global_
# GAMLP: the best of 30 trials on validation
defaults:
  - /exact
  - override /dataset: citeseer
  - override /model: gamlp
model:
  hops: 11
  hidden: 256
  encoders: shared
  score_activation: sigmoid
  residual: false
  dropout: 0.3
  input_dropout: 0.0
  attention_dropout: 0.8
  labels: none
features:
  scaling: none
train:
  lr: 0.00204
  weight_decay: 0.427
  validate_every: 2
