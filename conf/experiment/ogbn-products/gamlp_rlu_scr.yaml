# @package _global_
# GAMLP+RLU+SCR: two views agree in the later stages, as published
defaults:
  - /experiment/ogbn-products/gamlp
  - override /trick: [rlu, scr]
trick:
  rlu:
    stages: 6
    keep: last
    threshold: 0.85
    temperature: 1.0
    weight: 0.1
  scr:
    weight: 0.1
    temperature: 0.5
    views: 2
    target: views
    distance: squared
    decay: 0.0
    perturbation: dropout
    nodes: previous_stage
    threshold: 0.995
    main_pass: false
    follow_rlu: false
    batch_size: null
    evaluation_decay: 0.9
train:
  stage_epochs: [400, 300]
reference:
  valid: 92.92 ± 0.05
  test: 85.05 ± 0.09
