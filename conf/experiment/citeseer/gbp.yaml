# @package _global_
# GBP with its authors' settings, and exact hops that leave out under 1% of the series
defaults:
  - /experiment/cora/gbp
  - override /dataset: citeseer
model:
  hops: 28
  alpha: 0.15
  exponent: 0.4
  batch_norm: true
train:
  weight_decay: 0.2
  batch_size: 64
  patience: 20
reference:
  test: 72.9 ± 0.5
