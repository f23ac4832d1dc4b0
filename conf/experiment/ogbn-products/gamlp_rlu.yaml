# @package _global_
# GAMLP+RLU in four stages, as published
defaults:
  - /experiment/ogbn-products/gamlp
  - override /trick: rlu
trick:
  rlu:
    stages: 4
    keep: last
    threshold: 0.85
    temperature: 1.0
    weight: 0.1
train:
  epochs: 400
  stage_epochs: [400, 300]
reference:
  valid: 93.24 ± 0.05
  test: 84.59 ± 0.10
