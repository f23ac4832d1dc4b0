# @package _global_
# GAMLP+SCR: one stage with a teacher, as published
defaults:
  - /experiment/ogbn-products/gamlp
  - override /trick: scr
trick:
  scr:
    weight: 0.2
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.0
    perturbation: dropout
    nodes: confident
    threshold: 0.9
    final_threshold: 0.8
    warmup: 150
    refresh: 10
    main_pass: true
    batch_size: 100000
    evaluation_decay: 0.9
train:
  epochs: 800
reference:
  valid: 93.30 ± 0.06
  test: 84.07 ± 0.06
