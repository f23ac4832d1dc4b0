# @package _global_
# JK-Concat on random 60/20/20 splits: the best of 24 settings on validation
defaults:
  - override /dataset: citeseer
  - override /split: random
  - override /model: jknet
model:
  jump: concat
  layers: 2
  hidden: 128
  dropout: 0.7
  input_dropout: 0.8
train:
  epochs: 300
  lr: 0.01
  weight_decay: 5.0e-3
  patience: 100
auto:
  tries: 1
