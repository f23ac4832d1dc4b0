# @package _global_
# 5 labels a class, for task=pretrain and for training with or without its encoder
defaults:
  - /exact
  - override /dataset: cora
  - override /split: per_class
  - override /model: gcn
split:
  train: 5
model:
  hidden: 128
  activation: elu
  output_layer: true
features:
  scaling: none
pretrain:
  lr: 0.005
  feature_length: null
train:
  epochs: 100
  patience: 30
auto:
  tries: 1
