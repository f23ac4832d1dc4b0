# @package _global_
# The best of 80 trials on validation
model:
  hops: 14
  hidden: 128
  attention: recursive
  residual: false
  dropout: 0.0
  input_dropout: 0.3
  attention_dropout: 0.7
  labels: none
features:
  scaling: none
train:
  lr: 0.0117
  weight_decay: 0.00739
  validate_every: 2
