# @package _global_
# SGC, as published
defaults:
  - /exact
  - override /dataset: cora
  - override /model: sgc
model:
  hops: 2
  operator: gcn
features:
  scaling: l1
train:
  epochs: 100
  lr: 0.2
  weight_decay: 1.3e-5
  validate_every: 100
reference:
  source: the SGC paper
  test: 81.0
