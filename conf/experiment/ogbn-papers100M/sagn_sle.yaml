# @package _global_
# SAGN+SLE in four stages, as published
defaults:
  - /experiment/ogbn-papers100M/sagn
  - override /trick: sle
model:
  hops: 3
  labels: published
  label_hops: 9
  label_operator: mean_reversed
  label_layers: 4
  label_dropout: 0.5
trick:
  sle:
    stages: 4
    keep: last
    threshold: 0.5
train:
  stage_epochs: [100]
reference:
  source: the OGB leaderboard
  valid: 71.63 ± 0.07
  test: 68.30 ± 0.08
  parameters: 8556888
