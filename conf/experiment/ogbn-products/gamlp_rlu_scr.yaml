# @package _global_
# GAMLP+RLU+SCR: two views agree in the later stages, as published
defaults:
  - /experiment/ogbn-products/gamlp_rlu
  - override /trick: [rlu, scr]
trick:
  rlu:
    stages: 6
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
reference:
  valid: 92.92 ± 0.05
  test: 85.05 ± 0.09
