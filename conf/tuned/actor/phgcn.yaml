# @package _global_
# The best of 4 random trials, by validation accuracy
model:
  heads: 4
  hidden: 32
  dropout: 0.6
  input_dropout: 0.0
  output_layer: false
features:
  scaling: l1
train:
  lr: 0.01
  weight_decay: 5.0e-4
  patience: 50
auto:
  tries: 1
