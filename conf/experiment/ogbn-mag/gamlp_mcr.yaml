# @package _global_
# NARS-GAMLP+MCR in one stage, as published
defaults:
  - /experiment/ogbn-mag/gamlp
  - override /trick: mcr
trick:
  mcr:
    weight: 0.025
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.99
    perturbation: dropout
    nodes: confident
    threshold: 0.5
    final_threshold: 0.4
    warmup: 60
    refresh: 10
    main_pass: true
    batch_size: null
    evaluation_decay: 0.0
train:
  epochs: 1000
  patience: 100
reference:
  valid: 55.90 ± 0.28
  test: 54.51 ± 0.19
