# @package _global_
# NARS-GAMLP+RLU in four stages, as published
defaults:
  - /experiment/ogbn-mag/gamlp
  - override /trick: rlu
trick:
  rlu:
    stages: 4
    keep: last
    threshold: 0.4
    temperature: 1.0
    weight: 10.0
train:
  stage_epochs: [250, 200]
reference:
  valid: 57.02 ± 0.41
  test: 55.90 ± 0.27
