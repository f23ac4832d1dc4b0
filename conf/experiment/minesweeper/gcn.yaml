# @package _global_
# GCN as tuned by Luo, Shi and Wu
defaults:
  - /experiment/amazon_photo/gcn
  - override /dataset: minesweeper
model:
  layers: 12
  hidden: 64
  dropout: 0.2
  norm: batch
features:
  scaling: none
train:
  epochs: 2000
  lr: 0.01
  weight_decay: 0.0
reference:
  test: 97.86 ± 0.24
