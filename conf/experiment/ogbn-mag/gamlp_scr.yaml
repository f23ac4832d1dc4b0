# @package _global_
# NARS-GAMLP+SCR in one stage, as published
defaults:
  - /experiment/ogbn-mag/gamlp
  - override /trick: scr
trick:
  scr:
    weight: 0.025
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.0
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
  valid: 56.54 ± 0.21
  test: 54.32 ± 0.18
