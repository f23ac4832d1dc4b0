# @package _global_
# SAGN+SLE in three stages, as published in April 2021
defaults:
  - /experiment/ogbn-papers100M/sagn_sle
model:
  zero_attention: false
  dropout: 0.4
  label_dropout: 0.4
trick:
  sle:
    stages: 3
    threshold: 0.7
train:
  stage_epochs: [100, 50]
reference:
  valid: 71.31 ± 0.10
  test: 68.00 ± 0.15
