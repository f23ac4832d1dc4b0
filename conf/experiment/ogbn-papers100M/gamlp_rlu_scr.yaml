# @package _global_
# GAMLP+RLU+SCR: confident predictions are sharpened in the later stages, as published
defaults:
  - /experiment/ogbn-papers100M/gamlp_v2_jk
  - override /trick: [rlu, scr]
trick:
  rlu:
    stages: 4
    keep: last
    threshold: 0.0
    temperature: 0.001
    weight: 0.5
    label_input: false
  scr:
    weight: 0.1
    temperature: 0.5
    views: 1
    target: views
    distance: squared
    decay: 0.0
    perturbation: dropout
    nodes: previous_stage
    threshold: 0.9
    main_pass: true
    follow_rlu: false
    batch_size: null
    evaluation_decay: 0.0
train:
  epochs: 400
reference:
  source: the OGB leaderboard
  valid: 71.88 ± 0.07
  test: 68.42 ± 0.15
