# @package _global_
# The best of 20 random trials, by mean validation accuracy on Cornell, Texas and Wisconsin
model:
  heads: 4
  hidden: 8
  dropout: 0.6
  input_dropout: 0.0
  output_layer: false
features:
  scaling: none
train:
  lr: 0.05
  weight_decay: 5.0e-3
  patience: 50
