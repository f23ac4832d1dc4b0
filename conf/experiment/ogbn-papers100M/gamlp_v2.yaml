# @package _global_
# GAMLP's second version, with recursive attention over the label hops too, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp
model:
  hidden: 1280
  hops: 12
  attention_dropout: 0.5
  labels: attention
  label_dropout: 0.3
train:
  epochs: 401
  lr: 1.0e-4
  patience: 60
reference:
  source: the second GAMLP paper
  valid: 71.21 ± 0.03
  test: 67.46 ± 0.02
  parameters: null
