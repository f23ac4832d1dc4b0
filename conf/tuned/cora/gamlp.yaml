# @package _global_
# The best of 80 trials on validation
model:
  hops: 15
  hidden: 128
  attention: jk
  residual: false
  dropout: 0.2
  input_dropout: 0.3
  attention_dropout: 0.8
  labels: none
features:
  scaling: none
train:
  lr: 0.0401
  weight_decay: 0.000617
  validate_every: 2
