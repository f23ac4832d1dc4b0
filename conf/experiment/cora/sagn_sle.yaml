# @package _global_
# SAGN+SLE with its authors' settings for Cora, for which they give no score
defaults:
  - /exact
  - override /dataset: cora
  - override /model: sagn
  - override /trick: sle
model:
  hops: 9
  operator: gcn
  hidden: 64
  zero_attention: false
  dropout: 0.5
  input_dropout: 0.0
  attention_dropout: 0.0
  labels: published
  label_hops: 9
  label_operator: gcn
  label_dropout: 0.5
trick:
  sle:
    stages: 3
    keep: last
    threshold: 0.9
features:
  scaling: l1
train:
  epochs: 1000
  lr: 0.001
  weight_decay: 5.0e-4
  batch_size: 50
  patience: null
auto:
  tries: 1
