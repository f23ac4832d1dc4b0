# @package _global_
# GCN: the best of 4 trials on validation
defaults:
  - /experiment/cornell/gcn_tuned
  - override /dataset: actor
model:
  dropout: 0.6
train:
  lr: 0.01
