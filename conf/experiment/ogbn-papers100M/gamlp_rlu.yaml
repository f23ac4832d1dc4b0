# @package _global_
# GAMLP+RLU in four stages, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp
  - override /trick: rlu
trick:
  rlu:
    stages: 4
    threshold: 0.0
    temperature: 0.001
    weight: 0.5
train:
  epochs: 150
  stage_epochs: [100, 150]
