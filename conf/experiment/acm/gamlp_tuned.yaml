# @package _global_
# NARS-GAMLP: the best of 6 settings on validation
defaults:
  - /exact
  - override /dataset: acm
  - override /model: gamlp
model:
  hops: 4
  subsets: 8
  operator: mean
  residual: false
  input_dropout: 0.5
  attention_dropout: 0.5
  labels: none
features:
  scaling: l2
train:
  epochs: 100
  weight_decay: 2.0e-3
  validate_every: 5
