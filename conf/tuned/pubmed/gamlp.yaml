# @package _global_
# The best of 50 trials on validation
model:
  hops: 15
  hidden: 32
  attention: jk
  residual: false
  dropout: 0.5
  input_dropout: 0.3
  attention_dropout: 0.8
  labels: cross_fitted
features:
  scaling: none
train:
  lr: 0.0122
  weight_decay: 0.000115
  validate_every: 2
