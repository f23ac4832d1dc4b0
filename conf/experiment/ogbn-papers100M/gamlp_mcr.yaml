# @package _global_
# GAMLP+MCR in one stage, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp_v2_jk
  - override /trick: mcr
trick:
  mcr:
    weight: 0.03
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.99
    perturbation: dropout
    nodes: confident
    threshold: 0.9
    final_threshold: 0.8
    warmup: 100
    refresh: 10
    main_pass: true
    batch_size: null
    evaluation_decay: 0.0
train:
  epochs: 1000
reference:
  source: the OGB leaderboard
  valid: 71.86 ± 0.08
  test: 68.16 ± 0.12
