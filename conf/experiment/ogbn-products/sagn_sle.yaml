# @package _global_
# SAGN+SLE in four stages, as published
defaults:
  - /experiment/ogbn-products/sagn
  - override /trick: sle
model:
  hops: 3
  labels: published
  label_hops: 14
  label_operator: mean
  label_layers: 4
  label_dropout: 0.5
trick:
  sle:
    stages: 4
    keep: last
    threshold: [0.95, 0.95, 0.999]
train:
  stage_epochs: [1000, 500]
reference:
  source: the OGB leaderboard
  valid: 93.09 ± 0.07
  test: 84.68 ± 0.12
  parameters: 2179678
