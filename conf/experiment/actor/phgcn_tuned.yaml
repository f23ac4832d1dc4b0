# @package _global_
# PH-GCN: the best of 4 trials on validation
defaults:
  - /experiment/cornell/phgcn_tuned
  - override /dataset: actor
model:
  heads: 4
  input_dropout: 0.0
features:
  scaling: l1
train:
  lr: 0.01
  weight_decay: 5.0e-4
