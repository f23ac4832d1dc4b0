# @package _global_
# GBP with its authors' settings, and exact hops that leave out under 1% of the series
defaults:
  - /exact
  - override /dataset: cora
  - override /model: gbp
model:
  hops: 44
  operator: gcn
  alpha: 0.1
  exponent: 0.5
  hidden: 64
  batch_norm: false
  dropout: 0.5
features:
  scaling: none
train:
  epochs: 1000
  lr: 0.01
  weight_decay: 5.0e-4
  batch_size: 16
  patience: 40
reference:
  source: the GAMLP paper
  test: 83.9 ± 0.7
