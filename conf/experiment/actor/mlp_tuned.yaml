# @package _global_
# MLP: the best of 4 trials on validation
defaults:
  - /experiment/cornell/mlp_tuned
  - override /dataset: actor
model:
  hidden: 64
  dropout: 0.5
features:
  scaling: l1
train:
  lr: 0.01
  weight_decay: 5.0e-4
