# @package _global_
# SAGN+SCR on GIANT's text features, as published
defaults:
  - /experiment/ogbn-products/sagn
  - override /trick: scr
dataset:
  features: X.all.xrt-emb.npy # GIANT's file, which you fetch yourself
model:
  hidden: 256
  layers: 1
  hops: 3
  labels: published
  label_operator: mean
  label_layers: 4
  label_dropout: 0.5
  label_hops: 9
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
    threshold: 0.85
    final_threshold: 0.8
    warmup: 99 # their 100, counted from 1
    refresh: 20
    main_pass: false
    batch_size: 50000
    evaluation_decay: 0.9
    ramp_decay: false
train:
  epochs: 400
  patience: 300
reference:
  source: the OGB leaderboard
  valid: 93.64 ± 0.05
  test: 86.67 ± 0.09
  parameters: 1154654
  features: 768
