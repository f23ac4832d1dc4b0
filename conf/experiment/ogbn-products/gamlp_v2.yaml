# @package _global_
# GAMLP's second version, with recursive attention over the label hops too, as published
defaults:
  - /experiment/ogbn-products/gamlp
model:
  labels: attention
  label_hops: 10
train:
  epochs: 401
reference:
  source: the second GAMLP paper
  valid: 93.11 ± 0.05
  test: 83.59 ± 0.09
  parameters: null
