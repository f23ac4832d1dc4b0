# @package _global_
# SAGN without labels, as published
defaults:
  - /exact
  - override /dataset: ogbn-products
  - override /model: sagn
model:
  hops: 5
  operator: mean
  hidden: 512
  layers: 2
  zero_attention: true
  batch_norm: true
  dropout: 0.5
  input_dropout: 0.2
  attention_dropout: 0.4
  labels: none
features:
  scaling: none
train:
  epochs: 1000
  lr: 0.001
  weight_decay: 0.0
  batch_size: 50000
  patience: null
  validate_every: 10
  pool: held_out
auto:
  tries: 1
reference:
  source: the SAGN authors
  valid: 93.11 ± 0.05
  test: 81.28 ± 0.12
  parameters: 2233391
