# @package _global_
# S2GC, as published
defaults:
  - /exact
  - override /dataset: cora
  - override /model: s2gc
model:
  hops: 16
  operator: gcn
  alpha: 0.05
features:
  scaling: l1
train:
  epochs: 100
  lr: 0.2
  weight_decay: 1.0e-5
  validate_every: 150
reference:
  source: the S2GC authors
  test: 83.0
