# @package _global_
# GAMLP+RLU in four stages, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp
  - override /trick: rlu
trick:
  rlu:
    stages: 4
    keep: last
    threshold: 0.0
    temperature: 0.001
    weight: 0.5
train:
  epochs: 150
  stage_epochs: [100, 150]
reference:
  valid: 71.59 ± 0.05
  test: 68.25 ± 0.11
