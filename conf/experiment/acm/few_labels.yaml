# @package _global_
# 5 labels a class, for task=pretrain and for training with or without its encoder
defaults:
  - /experiment/acm/hgt_tuned
  - override /split: per_class
split:
  train: 5
pretrain:
  lr: 0.005
  feature_length: null
train:
  epochs: 100
  patience: 30
