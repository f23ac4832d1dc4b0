# @package _global_
# JK-MaxPool on random 60/20/20 splits: the best of 24 settings on validation
defaults:
  - /exact
  - override /dataset: cora
  - override /split: random
  - override /model: jknet
model:
  jump: max
  layers: 4
  hidden: 64
  input_dropout: 0.8
train:
  epochs: 300
  lr: 0.01
  patience: 100
auto:
  tries: 1
