# @package _global_
# NARS-SAGN+SLE with ComplEx embeddings in three stages, as published
defaults:
  - /exact
  - override /dataset: ogbn-mag
  - override /model: sagn
  - override /trick: sle
dataset:
  fill:
    method: complex
model:
  hops: 5
  operator: mean
  subsets: 8
  subset_init: published
  hidden: 512
  layers: 2
  zero_attention: false
  batch_norm: true
  dropout: 0.5
  input_dropout: 0.0
  attention_dropout: 0.0
  labels: published
  label_hops: 3
  label_operator: mean
  label_layers: 4
  label_dropout: 0.5
trick:
  sle:
    stages: 3
    keep: last
    threshold: 0.4
features:
  scaling: none
train:
  epochs: 200
  lr: 0.002
  weight_decay: 0.0
  batch_size: 50000
  patience: null
  validate_every: 10
  pool: held_out
auto:
  tries: 1
reference:
  source: the OGB leaderboard
  valid: 55.91 ± 0.17
  test: 54.40 ± 0.15
  parameters: 3846330
