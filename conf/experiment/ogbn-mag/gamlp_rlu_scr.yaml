# @package _global_
# NARS-GAMLP+RLU+SCR: reliable predictions are sharpened in the later stages, as published
defaults:
  - /experiment/ogbn-mag/gamlp_rlu
  - override /trick: [rlu, scr]
trick:
  rlu:
    stages: 7
  scr:
    weight: 0.07
    temperature: 0.5
    views: 1
    target: views
    distance: squared
    decay: 0.0
    perturbation: dropout
    nodes: reliable
    main_pass: true
    follow_rlu: false
    batch_size: null
    evaluation_decay: 0.0
reference:
  valid: 57.34 ± 0.35
  test: 56.31 ± 0.21
