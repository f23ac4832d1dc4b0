# @package _global_
# GAMLP: the best of 40 trials on validation
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gamlp
model:
  hops: 19
  hidden: 32
  encoders: shared
  score_activation: leaky_relu
  residual: false
  dropout: 0.1
  input_dropout: 0.8
  attention_dropout: 0.6
  labels: none
features:
  scaling: l2
train:
  lr: 0.0103
  weight_decay: 0.0116
  validate_every: 2
