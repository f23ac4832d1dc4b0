# @package _global_
# SAGN without labels, as published
defaults:
  - /exact
  - override /dataset: ogbn-papers100M
  - override /model: sagn
model:
  hops: 3
  operator: mean_reversed
  hidden: 1024
  layers: 2
  zero_attention: true
  batch_norm: true
  dropout: 0.5
  input_dropout: 0.0
  attention_dropout: 0.0
  labels: none
features:
  scaling: none
train:
  epochs: 100
  lr: 0.001
  weight_decay: 0.0
  batch_size: 5000
  patience: null
  validate_every: 1
  pool: held_out
auto:
  tries: 1
reference:
  source: the SAGN authors
  valid: 70.82 ± 0.05
  test: 67.24 ± 0.08
  runs: 3
  parameters: 6098092
