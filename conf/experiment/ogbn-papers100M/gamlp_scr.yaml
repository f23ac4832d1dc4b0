# @package _global_
# GAMLP+SCR in one stage, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp_v2_jk
  - override /trick: scr
trick:
  scr:
    weight: 0.03
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.0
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
  valid: 71.90 ± 0.07
  test: 68.14 ± 0.08
