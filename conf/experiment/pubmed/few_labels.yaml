# @package _global_
# 0.5% of the labels of 2002 to 2005, for task=pretrain and for training with or without its encoder
defaults:
  - /exact
  - override /dataset: pubmed
  - override /split: time
  - override /model: gcn
split:
  label_fraction: 0.005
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
