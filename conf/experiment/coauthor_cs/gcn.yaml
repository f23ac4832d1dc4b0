# @package _global_
# GCN as tuned by Luo, Shi and Wu
defaults:
  - /experiment/amazon_photo/gcn
  - override /dataset: coauthor_cs
model:
  layers: 2
  hidden: 512
  dropout: 0.3
train:
  epochs: 1500
  weight_decay: 5.0e-4
reference:
  test: 96.17 ± 0.06
