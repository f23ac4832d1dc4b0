# @package _global_
# SAGN+MCR: one stage with a mean teacher, as published
defaults:
  - /experiment/ogbn-products/sagn
  - override /trick: mcr
model:
  hops: 3
  labels: published
  label_operator: mean
  label_layers: 4
  label_dropout: 0.5
  label_hops: 14
trick:
  mcr:
    weight: 0.01
    temperature: 0.5
    views: 1
    target: teacher
    distance: kl
    decay: 0.99
    perturbation: dropout
    nodes: confident
    threshold: 0.85
    final_threshold: 0.75
    warmup: 150
    refresh: 20
    main_pass: true
    batch_size: 100000
    evaluation_decay: 0.9
train:
  patience: 300
reference:
  source: the OGB leaderboard
  valid: 93.25 ± 0.04
  test: 84.41 ± 0.05
  parameters: 2179678
